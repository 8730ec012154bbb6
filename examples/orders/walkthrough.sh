#!/usr/bin/env bash
# Takes a copy of project/ through the whole order. Usage: walkthrough.sh NEW_FOLDER
set -euo pipefail
example=$(cd "$(dirname "$0")" && pwd)
mkdir "$1" && cp -R "$example/project/." "$1" && cd "$1"
net=playbooks/orders

commit() { git add -A && git commit -qm "$1"; }
# Runs `verifygate playbook ...` and stops unless it exits with the status given first.
step() {
  local wanted=$1 status=0
  shift
  echo "\$ verifygate playbook $*"
  verifygate playbook "$@" || status=$?
  [ "$status" = "$wanted" ] || { echo "exit $status, not $wanted" >&2; exit 1; }
}
run() { step "$1" run "$net/$2.md" "${@:3}" -- python3 runner.py; }
sql() { echo "python3 -c \"from shop import store; store.query('''$1''')\""; }

git init -q && commit "Start the order desk"

echo "== Write the net"
step 0 new orders shop
cp "$example"/net/*.md "$net"
sed -i.old '/^reset /d; /^serve /d; /^verify /d' "$net/area.toml" && rm "$net/area.toml.old"
cat >> "$net/area.toml" <<'TOML'
reset = "rm -rf var && mkdir var && python3 -c 'from shop import store; store.create()'"
serve = "python3 service.py"
verify = "python3 runner.py ready"
TOML
step 0 lint orders

echo "== Baselines"
run 0 P-01 --trigger form
run 0 P-02
run 0 P-03

echo "== Fault proofs: one in data, one in code"
run 1 P-01 --trigger form --hits W-01 --undo "$(sql 'drop trigger spoil')" --apply \
  "$(sql "create trigger spoil after insert on orders begin update orders set name = replace(name, char(235), char(101)); end")"
run 1 P-02 --hits W-02 --fault "$example/faults/card-in-log.patch"

echo "== P-03 misses its fault, because its note is too short to be cut. It is rewritten and proved again"
run 0 P-03 --hits W-03 --fault "$example/faults/note-cut.patch"
step 1 report orders
cp "$example/P-03-rewritten.md" "$net/P-03.md"
step 0 explain "$net/P-03.md" --reason "Its note was shorter than any plausible column limit."
run 0 P-03
run 1 P-03 --hits W-03 --fault "$example/faults/note-cut.patch"
commit "Add the net for orders"

echo "== The change, and an after-run for every trigger"
git apply "$example/change.patch" && commit "Keep an order's details as JSON"
run 0 P-01 --trigger form
run 0 P-02
run 0 P-03
step 1 status orders
run 0 P-01 --trigger api
commit "Record the after-runs"
step 0 report orders
