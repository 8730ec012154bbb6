#!/usr/bin/env bash
# Judge the pull request, and then the mended one. POSTGRESQL_URL names a server on which it may create databases.
set -euo pipefail
: "${POSTGRESQL_URL:?Set it to a PostgreSQL server, such as postgresql://postgres@127.0.0.1:5432}"
here=$(cd "$(dirname "$0")" && pwd)
"$here/../../scripts/setup"
venv=$here/../../.venv
shop=$(mktemp -d)
trap 'rm -rf "$shop"' EXIT
cd "$shop"
unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE
save() {
  cp -R "$here/$1/." . && git add -A
  git -c user.name=demo -c user.email=demo@example.com -c commit.gpgsign=false commit -qnm "$2"
}
check() { PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 "$venv/bin/verifygate" check main --python "$venv" "$@"; }
git init -qb main
save base "Open the shop"
git switch -qc orders
save change "Take orders and charge for them"
check "$@" || [ $? = 1 ]
save mended "Load items with their orders, lock the stock, and key each charge"
check "$@"
