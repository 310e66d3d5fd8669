#!/usr/bin/env bash
# Runs the first command, and the others beside it on the processor time that it leaves.
#
#     overlap.sh FOREGROUND BACKGROUND...
#
# Each is a line for bash. The output of the background follows that of the foreground, one command
# after the other. The first failure in that order ends the rest, and gives the exit status.
set -euo pipefail

logs=$(mktemp -d)
running=()
finish() {
    ((${#running[@]} == 0)) || kill -- "${running[@]/#/-}" 2>/dev/null || true
    wait
    rm -rf "$logs"
}
trap finish EXIT

# report COMMAND STATUS
report() {
    (($2 == 0)) || { echo "== FAILED with status $2: $1" >&2 && exit "$2"; }
    echo "== Passed, at $SECONDS s: $1"
}

commands=("$@")
# Each gets a process group, so that it can be ended whole.
set -m
for ((at = 1; at < $#; at++)); do
    nice -n 19 bash -c "${commands[at]}" </dev/null &>"$logs/$at" &
    running[at]=$!
done
set +m

status=0
bash -c "$1" || status=$?
report "$1" $status
for at in "${!running[@]}"; do
    echo "== In the background: ${commands[at]}"
    wait "${running[at]}" || status=$?
    unset 'running[at]'
    cat "$logs/$at"
    report "${commands[at]}" $status
done
