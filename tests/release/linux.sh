#!/usr/bin/env bash
# Runs what an archive for Linux holds, and C programs that are linked with it, against this machine's command.
#
#     linux.sh ARCHIVE REBECA ZIG_TARGET GLIBC_VERSION GLIBC_FOLDER
#
# CROSS and EMULATOR are as for packaging/install.sh. Programs are run with the glibc in that folder, if it is there.
set -euo pipefail

native=$(realpath "$2") target=$3 oldest=$4 glibc=$(realpath --canonicalize-missing "$5")
cross=${CROSS:-}
read -ra emulator <<<"${EMULATOR:-}"
# shellcheck source=tests/install/harness.sh
source "$(dirname "${BASH_SOURCE[0]}")/../install/harness.sh"
unpack "$1"
examples=$prefix/share/doc/rebeca/c-examples

export PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig LD_LIBRARY_PATH=$prefix/lib
cflags=() shared=() static=()
ask_pkg_config cflags --cflags
ask_pkg_config shared --libs
ask_pkg_config static --static --libs

# `here` runs a program with the toolchain's glibc, and `there` with the oldest that can be had.
# Without --foreground, `timeout` passes a signal on twice, and the second one cuts a broker off.
here=(timeout --foreground 600 "${emulator[@]}")
there=("${here[@]}")
if [[ -d $glibc ]]; then
    there+=("$glibc/lib64/ld-$oldest.so" --library-path "$glibc/lib64:$prefix/lib")
else
    echo "No glibc $oldest for $target is at hand. Programs are linked against its symbols, and run with a newer one."
fi
old_cc() { zig cc -target "$target.$oldest" -O1 "${cflags[@]}" "$@"; }

# start LOG COMMAND...: runs a broker, and sets $port once it listens.
start() {
    : >"$1"
    "${@:2}" </dev/null 2>"$1" >&2 &
    until port=$(sed -n 's/.*listening on.*[ :]\([0-9]\+\)$/\1/p' "$1") && [[ $port ]]; do
        kill -0 $! || { cat "$1" && return 1; }
        sleep 0.1
    done
}

# hears CLIENT PUBLISHER OPTION...: each is the name of an array that runs a command.
hears() {
    local -n subscriber=$1 publisher=$2
    local row='{"room":"küche","temp":31.5,"count":9007199254740993}'
    rm -f said && mkfifo said
    "${subscriber[@]}" sub "${@:3}" --wait 60 --count 1 'temp > 30 AND count > 9007199254740992' >heard 2>said &
    { read -r _ && "${publisher[@]}" pub "${@:3}" --wait 60 --file - <<<$'{"temp":12.5}\n'"$row" && cat; } <said
    wait $!
    [[ $(<heard) == "$row" ]]
}
# shellcheck disable=SC2034
ours=(timeout --foreground 600 "$native") theirs=("${there[@]}" "$prefix/bin/rebeca")

test_it_needs_only_glibc_and_nothing_newer_than_the_oldest() {
    local file needed
    for file in "$prefix"/{lib/librebeca.so,bin/rebeca}; do
        needed=$(readelf --wide --version-info "$file" | sed -n 's/.*Name: \([^ ]*\) .*/\1/p')
        [[ $needed && $(grep -vc '^GLIBC_[0-9.]*$' <<<"$needed") == 0 ]]
        [[ $(sort --version-sort <<<"$needed"$'\n'"GLIBC_$oldest" | tail -n 1) == "GLIBC_$oldest" ]]
        [[ $(readelf --dynamic "$file" | grep NEEDED | grep -Evc '\[(lib(c|m|dl|rt|util|pthread)\.so|ld-linux)') == 0 ]]
    done
    [[ $(readelf --dynamic "$prefix/lib/librebeca.so") == *'soname: [librebeca.so.0]'* ]]
    if [[ -d $glibc ]]; then
        old_cc -x c - -o version <<<$'#include <gnu/libc-version.h>\n#include <stdio.h>\nint main(void) { puts(gnu_get_libc_version()); }'
        [[ $("${there[@]}" ./version) == "$oldest" ]]
    fi
}

test_both_libraries_export_the_headers_functions_and_nothing_else() {
    "$checkout/tests/symbols.sh" shared "$prefix/lib/librebeca.so"
    "$checkout/tests/symbols.sh" static "$prefix/lib/librebeca.a"
}

test_gcc_links_each_library() {
    "${cross}gcc" "${cflags[@]}" "$examples/hello.c" "${shared[@]}" -o shared
    "${cross}gcc" "${cflags[@]}" "$examples/hello.c" "${static[@]}" -static -o static
    [[ $("${here[@]}" ./shared) == 'It is hot in the attic.' && $("${here[@]}" ./static) == 'It is hot in the attic.' ]]
}

test_the_static_library_links_against_the_oldest_glibc() {
    old_cc "$examples/hello.c" "$prefix/lib/librebeca.a" -lunwind -o mixed
    [[ $("${there[@]}" ./mixed) == 'It is hot in the attic.' ]]
}

test_its_program_holds_a_session_at_our_broker_and_publishes_to_one() {
    old_cc "$examples/orders.c" "${shared[@]}" -o orders
    start our.log "${ours[@]}" run --listen tcp://127.0.0.1:0 --store our-store
    local url=tcp://127.0.0.1:$port
    "${there[@]}" ./orders "$url" take 0
    # shellcheck disable=SC2016
    "${ours[@]}" pub --connect "$url" --reliable --file - <<<'{"kind":"order","$payload":"tea"}'
    [[ $("${there[@]}" ./orders "$url" take 1) == tea ]]
    "${there[@]}" ./orders "$url" place soup
    [[ $("${ours[@]}" sub --connect "$url" --session kitchen --count 1 "kind = 'order'") == *'"soup"'* ]]
}

test_its_program_is_a_broker_for_our_clients() {
    old_cc "$examples/poll_broker.c" "${shared[@]}" -o poll_broker
    start poll.log "${there[@]}" ./poll_broker tcp://127.0.0.1:0
    hears ours ours --connect "tcp://127.0.0.1:$port"
}

test_its_command_speaks_tls_with_ours_as_client_and_as_broker() {
    openssl req -x509 -newkey rsa:2048 -noenc -subj /CN=hub -keyout - >hub.pem \
        -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost
    start our.log "${ours[@]}" run --listen tls://127.0.0.1:0 --tls-cert hub.pem
    hears theirs ours --connect "tls://localhost:$port" --tls-ca hub.pem
    start their.log "${theirs[@]}" run --listen tls://127.0.0.1:0 --tls-cert hub.pem
    hears ours theirs --connect "tls://localhost:$port" --tls-ca hub.pem
}

test_a_store_that_it_wrote_is_read_here() {
    start their.log "${theirs[@]}" run --listen tcp://127.0.0.1:0 --store their-store
    local broker=$!
    "${ours[@]}" sub --connect "tcp://127.0.0.1:$port" --wait 60 --session log --count 0 'n > 0'
    seq -f '{"n":%g}' 1000 >rows
    "${ours[@]}" pub --connect "tcp://127.0.0.1:$port" --wait 60 --reliable --file rows
    kill $broker
    wait $broker
    start our.log "${ours[@]}" run --listen tcp://127.0.0.1:0 --store their-store
    "${theirs[@]}" sub --connect "tcp://127.0.0.1:$port" --wait 60 --session log --count 1000 'n > 0' | diff rows -
}

test_the_library_bears_the_default_limits_and_speaks_tls() {
    old_cc -D_GNU_SOURCE -DSECONDS_PER_TEST=300 "$checkout"/tests/c/{address_space,tls,types,support/*}.c "${shared[@]}" -o c-tests
    "${there[@]}" ./c-tests
}

run_tests
