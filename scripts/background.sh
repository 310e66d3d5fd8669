# shellcheck shell=bash
# For the demos: starts programs in the background, waits for their output, and ends them on exit.

logs=$(mktemp -d)
started=()
finish() {
    ((${#started[@]} == 0)) || kill "${started[@]}" 2>/dev/null || true
    wait
    rm -rf "$logs"
}
trap finish EXIT

# start NAME COMMAND...
start() {
    touch "$logs/$1.out" "$logs/$1.err"
    "${@:2}" </dev/null >"$logs/$1.out" 2>"$logs/$1.err" &
    started+=($!)
}

# await FILE PATTERN [LINES]: waits until that many lines of a log match.
await() {
    for _ in {1..500}; do
        (($(grep -c "$2" "$logs/$1") < ${3:-1})) || return 0
        sleep 0.02
    done
    echo "demo: ${3:-1} lines with '$2' did not appear in $1:" >&2
    tail "$logs"/* >&2
    exit 1
}

url_of() {
    await "$1.err" 'listening on'
    sed -n 's|.*listening on.*[ :]\([0-9][0-9]*\)$|tcp://127.0.0.1:\1|p' "$logs/$1.err"
}

heading() {
    printf '\n== %s\n' "$1"
}
