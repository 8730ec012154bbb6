"""`net prove` for Go and Rust, with their real tools."""

import socket

import pytest
from support import require

GO = {
    "go.mod": "module shop\n\ngo 1.19\n",
    "cart/cart.go": "package cart\n\nfunc Price(count int) int { return count * 10 }\n",
    "cart/cart_test.go": """
        package cart

        import ("net"; "os"; "os/exec"; "sync"; "syscall"; "testing")

        func TestPure(t *testing.T) {
            var all sync.WaitGroup
            for n := 0; n < 50; n++ { all.Add(1); go func() { defer all.Done(); Price(len(make([]byte, 1<<20))) }() }
            all.Wait()
            t.Run("two", func(t *testing.T) { if Price(2) != 20 { t.Fatal() } })
        }
        func TestRed(t *testing.T) { t.Errorf("got %d", Price(1)) }
        func TestFile(t *testing.T) {
            done := make(chan error)
            go func() { done <- syscall.Mkdir("OUT/made", 0700) }()
            <-done
        }
        func TestRuntimes(t *testing.T) { os.ReadFile("/proc/self/cgroup") }
        func TestNetwork(t *testing.T) { net.Dial("tcp", "127.0.0.1:PORT") }
        func TestChild(t *testing.T) { exec.Command("/bin/sh", "-c", "touch OUT/child").Run() }
    """,
    "early/early_test.go": """
        package early

        import ("os"; "testing")

        var _, unread = os.ReadFile("settings.json")

        func TestPure(t *testing.T) {}
    """,
    "broken/broken_test.go": 'package broken\n\nimport "testing"\n\nfunc TestPure(t *testing.T) { absent() }\n',
}
RUST = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub mod cart;\n",
    "src/cart.rs": """
        pub fn price(count: u8) -> u8 { count * 10 }

        #[cfg(test)]
        mod tests {
            extern "C" { fn mkdir(path: *const u8, mode: u32) -> i32; }

            #[test] fn pure() {
                let prices: std::collections::HashMap<_, _> = [(2, super::price(2))].into();
                assert_eq!(std::thread::spawn(move || prices[&2]).join().unwrap(), 20);
            }
            #[test] fn red() { assert_eq!(super::price(1), 11) }
            #[test] fn file() { unsafe { mkdir(b"OUT/made\\0".as_ptr(), 0o700); } }
            #[test] fn runtimes() { let _ = std::fs::read("/proc/self/maps"); }
            #[test] fn network() { let _ = std::net::TcpStream::connect("127.0.0.1:PORT"); }
            #[test] fn child() { let _ = std::process::Command::new("touch").arg("OUT/child").status(); }
        }
    """,
    "tests/namesake.rs": 'mod cart { mod tests { #[test] fn pure() { let _ = std::fs::read("settings.json"); } } }\n',
    "tests/broken.rs": "#[test] fn pure() { absent() }\n",
}
STACKS = {
    "go": (
        GO,
        "cart/cart_test.go::Test{}",
        {"early": 3, "broken/broken_test.go": 5, "cart/cart_test.go::TestPure/two": 0},
    ),
    "cargo": (RUST, "src/cart.rs::{}", {"tests/namesake.rs": 3, "tests/broken.rs::pure": 5}),
}


@pytest.mark.parametrize("program", STACKS)
def test_should_stop_each_kind_of_io_and_nothing_else_when_the_test_is_compiled(repo, tmp_path, program):
    require(program)
    files, form, others = STACKS[program]
    (out := tmp_path / "out").mkdir()

    def prove(name, *more):
        test = form.format(name.title() if program == "go" else name)
        return repo.run("net", "prove", test, "--tier", "2" if more else "1", *more)

    with socket.create_server(("127.0.0.1", 0)) as server:
        port = str(server.getsockname()[1])
        repo.commit({path: text.replace("OUT", str(out)).replace("PORT", port) for path, text in files.items()})
        trips = {name: prove(name) for name in ("file", "runtimes")}
        trips |= {name: prove(name, "--allow", "filesystem") for name in ("network", "child")}
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()

    said = {name: (run.exit, run.stdout.splitlines()[1].split(":")[0].strip()) for name, run in trips.items()}
    assert said == {
        "file": (3, "filesystem"),
        "runtimes": (3, "filesystem"),
        "network": (3, "network"),
        "child": (3, "subprocess"),
    }, trips
    assert (list(out.iterdir()), f"{out}/made" in trips["file"].stdout) == ([], True)
    pure = prove("pure")
    assert (pure.exit, "not the clock" in pure.stdout) == (0, True), pure
    assert [prove("red").exit, prove("absent").exit, prove("file", "--allow", "filesystem").exit] == [1, 4, 0]
    assert {test: repo.run("net", "prove", test, "--tier", "1").exit for test in others} == others
    assert repo.git("status", "--porcelain") == ""
