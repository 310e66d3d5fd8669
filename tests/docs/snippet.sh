#!/usr/bin/env bash
# Prints the one `sh` snippet of a page that contains a text, for a test that runs what is too heavy for run.py.
#
#     snippet.sh PAGE TEXT
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

awk -v wanted="$2" '
    /^```/ {
        if (is_in && index(text, wanted)) { found = text; count++ }
        is_in = $0 == "```sh"; text = ""
        next
    }
    { text = text $0 "\n" }
    END {
        if (count != 1) { print FILENAME " has " count + 0 " snippets with: " wanted >"/dev/stderr"; exit 1 }
        printf "%s", found
    }' "$1"
