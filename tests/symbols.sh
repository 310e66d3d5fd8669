#!/usr/bin/env bash
# Compares a file's symbols with the functions that include/rebeca.h declares.
#
#     symbols.sh shared|static LIBRARY         It exports all of them, and nothing else.
#     symbols.sh firmware LIBRARY [FEATURE]... It has those that are declared for these features.
#     symbols.sh calls PROGRAM                 It calls all of them.
set -euo pipefail

header=$(dirname "${BASH_SOURCE[0]}")/../include/rebeca.h
defines=()
names() { awk 'NF > 1 { print $NF }'; }

case $1 in
shared) found=$(nm --dynamic --defined-only "$2" | names) ;;
static) found=$(nm --extern-only --defined-only "$2" | names) ;;
calls) found=$(nm --undefined-only "$2" | names | grep '^rebeca_') ;;
firmware)
    # Unlike nm, readelf reads any processor's files.
    found=$(readelf --syms --wide "$2" | awk '$4 == "FUNC" && $NF ~ /^rebeca_/ { print $NF }')
    defines=(-DREBECA_FEATURES)
    for feature in "${@:3}"; do
        defines+=("-DREBECA_HAS_${feature^^}")
    done
    ;;
esac

declared=$(cc -E -P "${defines[@]}" "$header" | grep -o 'rebeca_[a-z0-9_]*(' | tr -d '(')
diff -U0 --label rebeca.h --label "$2" <(sort <<<"$declared") <(sort <<<"$found")
