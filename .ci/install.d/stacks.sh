#!/usr/bin/env bash
# The toolchains that tests/languages runs: Node with its test runners, cargo, Go, Zig, bats and ShellCheck.
set -euo pipefail
cd "$(dirname "$0")/../.."
cache="${XDG_CACHE_HOME:-$HOME/.cache}/verifygate-tools"
bin="$PWD/.tools/bin"
mkdir -p "$cache" "$bin"
export PATH="$bin:$PATH"

# program, its conda-forge package, its Debian packages
system_program() {
  command -v "$1" > /dev/null && return
  if command -v micromamba > /dev/null; then
    [ -x "$cache/$1/bin/$1" ] || micromamba create -q -y -p "$cache/$1" -c conda-forge "$2"
    # The program finds its companions (rustc, node) on the path.
    printf '#!/bin/sh\nPATH="%s:$PATH" exec %s "$@"\n' "$cache/$1/bin" "$1" > "$bin/$1"
    chmod +x "$bin/$1"
  else
    apt-get update -qq
    apt-get install -qq -y "${@:3}"
  fi
}

system_program go go-nocgo golang-go
system_program cargo rust cargo
system_program node nodejs nodejs npm
system_program npm nodejs npm
system_program shellcheck shellcheck shellcheck

zig=0.17.1
[ -f "$cache/zig-$zig/ziglang/zig" ] || .venv/bin/uv pip install -q -p .venv --target "$cache/zig-$zig" "ziglang==$zig"
chmod +x "$cache/zig-$zig/ziglang/zig"
ln -sf "$cache/zig-$zig/ziglang/zig" "$bin/zig"

packages=(vitest@3 jest@29 ts-jest@29 typescript@5 mocha@11 bats@1 react@19 react-dom@19 @stryker-mutator/core@9 @stryker-mutator/vitest-runner@9)
modules="$cache/npm-$(echo "${packages[*]}" | cksum | cut -d' ' -f1)"
if [ ! -f "$modules/complete" ]; then
  npm install --silent --no-save --no-audit --no-fund --prefix "$modules" "${packages[@]}"
  touch "$modules/complete"
fi
for program in vitest jest mocha stryker; do
  ln -sf "$modules/node_modules/.bin/$program" "$bin/$program"
done
ln -sf "$modules/node_modules/bats/bin/bats" "$bin/bats"
