# shellcheck shell=bash
# For the tests of what is shipped: a folder outside the checkout to work in, and a runner.

# shellcheck disable=SC2034
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
prefix="$work/moved here"

# unpack ARCHIVE: moves its one folder to $prefix, and changes to $work.
unpack() {
    tar --extract --file "$1" --directory "$work"
    mv "$work/$(basename "$1" .tar.gz)" "$prefix"
    cd "$work" || exit
}

# snippet PAGE TEXT: the commands on that page of the manual that contain the text.
snippet() { "$checkout/tests/docs/snippet.sh" "$@"; }

# await FILE TEXT: waits until a job has written that.
await() {
    # shellcheck disable=SC2016
    timeout 60 bash -c 'until grep -qsF -- "$1" "$0"; do sleep 0.05; done' "$@"
}

# ask_pkg_config ARRAY OPTION...
ask_pkg_config() {
    # It puts a backslash before a space in a path.
    # shellcheck disable=SC2162
    read -a "$1" < <(pkg-config "${@:2}" rebeca)
}

# has_notices_for NOTICES BINARY...: each crate whose source files their panics name is listed.
has_notices_for() {
    local crates
    crates=$(grep --text --only-matching --no-filename 'registry/src/[^/]*/[[:alnum:]_.+-]*/src/' "${@:2}" |
        cut -d / -f 4 | sed 's/-\([0-9]\+\.[0-9]\+\.\)/ v\1/' | sort -u)
    sed 's/: .*//' "$1" | sort -u | comm -13 - <(echo "$crates") | diff /dev/null -
}

# Runs each function whose name starts with test_, or with ONLY=TEXT those whose names contain it.
run_tests() {
    local name passed=0 failed=0
    for name in $(compgen -A function test_ | grep -F "${ONLY:-}"); do
        # In the background, because `set -e` does not hold within a condition.
        (trap 'set +x; jobs -p | xargs -r kill 2>/dev/null || true' EXIT && set -x && "$name") &>"$work/log" &
        if wait $!; then
            passed=$((passed + 1))
        else
            failed=$((failed + 1))
            tail -n 30 "$work/log" | cut -c -400 >&2
            echo "FAILED ${name#test_}" >&2
        fi
    done
    echo "$passed passed, $failed failed"
    ((failed == 0 && passed > 0))
}
