#!/usr/bin/env bash
# Holds today's header, library and command to each release in releases/. See docs/reference/compatibility.md.
#
#     run.sh REBECA LIBRARY_DIRECTORY WORK_DIRECTORY
set -euo pipefail

rebeca=$1 libraries=$2 work=$3
here=tests/compatibility

for release in "$here"/releases/*; do
    echo "== What ${release##*/} has promised"
    old=$work/${release##*/}
    rm -rf "$old" && mkdir -p "$old"
    tar -x -z -f "$release/programs.tar.gz" -C "$old"

    strip --strip-debug "$libraries/librebeca.so" -o "$old/today.so"
    abidiff --no-added-syms --no-architecture "$release/library.abi" "$old/today.so"
    python3 -B $here/abi.py check include/rebeca.h "$old/include/rebeca.h" "$release/declarations.abi"

    if $here/command_line.sh "$rebeca" | LC_ALL=C comm -13 - "$release/command-line.txt" | grep ''; then
        echo "These are gone from the command line." >&2
        exit 1
    fi
    # The Rust tests read these files, so they must stay as the release wrote them.
    sha256sum --check --quiet "$release/fixtures.sha256"

    echo "Its programs compile with today's headers."
    cc -std=c99 -fsyntax-only -Werror -D_GNU_SOURCE -Iinclude "$old"/tests/c/*.c "$old"/c-examples/*.c
    c++ -std=c++17 -fsyntax-only -Iinclude -I"$old/tests/c" "$old"/tests/cpp/*.cpp

    echo "Built with its own header, its C tests pass on today's library."
    cc -std=c99 -D_GNU_SOURCE -pthread -I"$old/include" "$old"/tests/c/{,support/}*.c -o "$old/tests/linked" \
        -L"$libraries" -lrebeca -Wl,-rpath,"$libraries"
    "$old/tests/linked" 2>&1 | tee "$old/said" || true
    grep -q '^[1-9][0-9]* passed' "$old/said"
    # A test of what that release lacked, or of its wording, may be listed there with the reason.
    if sed -n 's/^FAILED \([^:]*\):.*/\1/p' "$old/said" | grep -vxFf <(cut -d ' ' -f 1 "$release/outgrown.txt"); then
        exit 1
    fi

    echo "Its firmware talks to today's command."
    command=$(realpath "$rebeca")
    (cd "$old" && scripts/demo-firmware.sh "$command" images >/dev/null)
done

$here/breaks.sh "$work/breaks"
