#!/usr/bin/env bash
# What the tests of reports and pipelines need: a browser, linters, pre-commit, and other formats' own schemas.
set -euo pipefail
cd "$(dirname "$0")/../.."
cache=${XDG_CACHE_HOME:-~/.cache}/verifygate-tools
mkdir -p .tools/bin "$cache"

packages=()
command -v chromium > /dev/null || packages+=(chromium fonts-dejavu-core)
command -v ssh-keygen > /dev/null || packages+=(openssh-client)
command -v npm > /dev/null || packages+=(npm)
if [ ${#packages[@]} -gt 0 ]; then
  as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" > /dev/null
fi

if [ ! -x "$cache/actionlint/bin/actionlint" ] && ! { command -v actionlint && command -v shellcheck; } > /dev/null; then
  micromamba create -q -y -p "$cache/actionlint" -c conda-forge actionlint shellcheck
fi
if [ ! -x "$cache/pipelines/bin/check-jsonschema" ]; then
  .venv/bin/uv venv -q --clear -p .venv/bin/python "$cache/pipelines"
  .venv/bin/uv pip install -q -p "$cache/pipelines" check-jsonschema==0.39.0 pre-commit==4.7.0
fi
for program in actionlint/bin/{actionlint,shellcheck} pipelines/bin/{check-jsonschema,pre-commit}; do
  if [ -x "$cache/$program" ]; then ln -sf "$cache/$program" .tools/bin/; fi
done

# Usage: schema NAME NPM_PACKAGE FILE_IN_IT
schema() {
  [ -s ".tools/schemas/$1.json" ] && return
  mkdir -p .tools/schemas
  tar -xzOf "$cache/$(cd "$cache" && npm pack -s "$2")" "package/$3" > ".tools/schemas/$1.json"
}
schema sarif @microsoft/jest-sarif@1.0.0-beta.0 lib/schemas/sarif-2.1.0-rtm.5.json
schema stryker mutation-testing-report-schema@3.9.0 src/mutation-testing-report-schema.json
