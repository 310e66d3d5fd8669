#!/usr/bin/env bash
# Shows that abi.py tells a break from growth, on changed copies of today's header.
#
#     breaks.sh WORK_DIRECTORY
set -euo pipefail

work=$1
abi=(python3 -B tests/compatibility/abi.py)
mkdir -p "$work"
"${abi[@]}" record include/rebeca.h >"$work/declarations.abi"

# check SED_SCRIPT
check() {
    sed "$1" include/rebeca.h >"$work/rebeca.h"
    ! cmp -s include/rebeca.h "$work/rebeca.h" || { echo "This changes nothing: $1" >&2 && exit 1; }
    "${abi[@]}" check "$work/rebeca.h" include/rebeca.h "$work/declarations.abi" 2>"$work/said"
}
allowed() { check "$1" || { cat "$work/said" && echo "This is no break: $1" >&2 && exit 1; }; }
# refused SED_SCRIPT WORDS
refused() {
    if check "$1" || ! grep -q "$2" "$work/said"; then
        cat "$work/said" && echo "This is a break, and should be told with '$2': $1" >&2 && exit 1
    fi
}
# append STRUCT FIELD
append() { printf '/^struct %s {/,/^};/s/^};/  %s;\\n};/' "$1" "$2"; }

allowed "$(append rebeca_options_t 'uint64_t more'); $(append rebeca_event_t 'uint32_t more')
    s/^const char \*rebeca_version.*/&\nint rebeca_more(void);\n#define REBECA_MORE 9/"
refused "$(append rebeca_options_t 'uint32_t more')" 'ends in padding'
refused "$(append rebeca_attribute_t 'uint64_t more')" 'rebeca_attribute_t has another size'
refused '/^struct rebeca_options_t {/,/^};/s/uint32_t role;/uint32_t more[2];\n&/' 'role has moved'
refused '/^struct rebeca_options_t {/,/^};/s/uint32_t role;/float role;/' 'role'
refused 's/^#define REBECA_TIMEOUT 5/#define REBECA_TIMEOUT 99/' 'REBECA_TIMEOUT has another value'
refused '/^rebeca_status_t rebeca_flush(/s/uint32_t/uint64_t/' 'rebeca_flush'
refused '/^rebeca_status_t rebeca_flush(/d' 'rebeca_flush'
refused '/^typedef void (\*rebeca_lock_fn)/s/void \*user/int more, &/' 'lock'
refused 's/^rebeca_status_t rebeca_flush(.*/#if defined(REBECA_HAS_HOST)\n&\n#endif/' 'rebeca_flush now needs'
echo "The gate tells breaks from growth."
