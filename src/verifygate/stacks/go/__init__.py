"""Go, under `go test`."""
