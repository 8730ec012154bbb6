#!/usr/bin/env bash
# The servers that the tests start on loopback: PostgreSQL and Redis, from Debian or conda-forge.
set -euo pipefail
cd "$(dirname "$0")/../.."
cache="${XDG_CACHE_HOME:-$HOME/.cache}/verifygate-tools"
mkdir -p "$cache" .tools/bin

packages=()
compgen -G "/usr/lib/postgresql/*/bin/initdb" > /dev/null || command -v initdb > /dev/null || packages+=(postgresql)
if ! command -v redis-server > /dev/null; then
  if command -v micromamba > /dev/null; then
    [ -x "$cache/redis-server/bin/redis-server" ] || micromamba create -q -y -p "$cache/redis-server" -c conda-forge redis-server
    ln -sf "$cache/redis-server/bin/redis-server" .tools/bin/
  else
    packages+=(redis-server)
  fi
fi
if [ ${#packages[@]} -gt 0 ]; then
  as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" > /dev/null
fi
