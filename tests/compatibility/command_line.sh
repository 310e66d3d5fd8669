#!/usr/bin/env bash
# Prints each subcommand of `rebeca`, and each of its flags, one on a line.
#
#     command_line.sh REBECA
set -euo pipefail

rebeca=$1

list() {
    local help inner
    help=$("$rebeca" "$@" --help)
    echo "rebeca $*"
    grep -oP '^ {2,6}\K(-\w, )?--[\w-]+' <<<"$help" | tr -s ', ' '\n' | sed "s/^/rebeca $* /"
    while read -r inner; do
        [[ $inner == help ]] || list "$@" "$inner"
    done < <(sed -n '/^Commands:/,/^$/s/^  \([a-z][a-z-]*\).*/\1/p' <<<"$help")
}

list | sed 's/  */ /g; s/ $//' | LC_ALL=C sort
