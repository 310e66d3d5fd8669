#!/usr/bin/env bash
# Unpacks an archive for Linux outside the checkout, moves it, and uses it as a user would.
#
#     run.sh ARCHIVE
set -euo pipefail

# shellcheck source=tests/install/harness.sh
source "$(dirname "${BASH_SOURCE[0]}")/harness.sh"
unpack "$1"
cp "$prefix"/share/doc/rebeca/c-examples/{hello.c,hello.cpp,poll_broker.c} "$checkout"/tests/install/{*.c,*.cpp,*.rs,CMakeLists.txt} .

export PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig
cflags=() shared=() static=()
version=$(pkg-config --modversion rebeca)
warnings=(-Wall -Wextra -Wpedantic -Werror)
ask_pkg_config cflags --cflags
ask_pkg_config shared --libs
ask_pkg_config static --static --libs

says_hello() {
    [[ $(LD_LIBRARY_PATH=$prefix/lib timeout 30 "$1") == 'It is hot in the attic.' ]]
}

test_these_files_are_installed_and_no_others() {
    diff <(cd "$prefix" && find . ! -type d ! -path './bin/rebeca-*' ! -path './libexec/*' \
        ! -path './share/doc/rebeca/*/*' ! -path './share/man/man1/rebeca-*.1' | sort) \
        <(printf './%s\n' bin/rebeca include/rebeca.h{,pp} lib/librebeca.{a,so,so.0,"so.$version"} \
            lib/{pkgconfig/rebeca.pc,cmake/rebeca/rebeca-config{,-version}.cmake,systemd/system/rebeca.service} \
            share/{bash-completion/completions/rebeca,fish/vendor_completions.d/rebeca.fish,zsh/site-functions/_rebeca} \
            share/doc/rebeca/{LICENSE-APACHE,LICENSE-MIT,README.md,RUST-NOTICES.html,THIRD-PARTY-NOTICES.txt} \
            share/man/man1/rebeca.1 share/rebeca/rebeca.{lua,toml} | sort)
    cmp "$prefix/include/rebeca.h" "$checkout/include/rebeca.h"
    cmp "$prefix/include/rebeca.hpp" "$checkout/include/rebeca.hpp"
    cmp "$prefix/share/rebeca/rebeca.lua" <("$checkout/tools/wireshark/join.sh")
    [[ $("$prefix/bin/rebeca" --version) == "rebeca $version" ]]
}

test_each_installed_gateway_finds_its_libraries() {
    local gateway
    for gateway in "$prefix"/bin/rebeca-*; do
        [[ ! -e $gateway || $("$gateway" --version) == "${gateway##*/} $version" ]]
    done
}

test_both_libraries_export_the_headers_functions_and_nothing_else() {
    "$checkout/tests/symbols.sh" shared "$prefix/lib/librebeca.so"
    "$checkout/tests/symbols.sh" static "$prefix/lib/librebeca.a"
}

test_a_program_links_to_the_shared_library_by_its_soname() {
    cc "${cflags[@]}" hello.c "${shared[@]}" -o shared
    [[ $(readelf --dynamic shared) == *'[librebeca.so.0]'* ]]
    says_hello ./shared
}

test_a_program_links_to_the_static_library() {
    cc "${cflags[@]}" hello.c "${static[@]/#-lrebeca/-l:librebeca.a}" -o mixed
    [[ $(readelf --dynamic mixed) != *librebeca* ]]
    says_hello ./mixed
}

test_a_program_links_wholly_statically() {
    cc -static "${cflags[@]}" hello.c "${static[@]}" -o static
    says_hello ./static
}

test_the_manuals_commands_link_a_program_from_the_archive() {
    mkdir linking && cd linking
    "$checkout/packaging/pack.sh" "$prefix" "rebeca-$version-x86_64-linux.tar.gz"
    cp ../hello.c app.c
    env -u PKG_CONFIG_LIBDIR bash -ec "$(snippet docs/reference/installing.md 'tar -xf')"
    says_hello ./a.out
}

test_the_static_library_links_beside_another_one_in_rust() {
    rustc --crate-type staticlib -C lto -O neighbor.rs
    cc "${cflags[@]}" neighbor.c libneighbor.a "${static[@]/#-lrebeca/-l:librebeca.a}" -o after
    cc "${cflags[@]}" neighbor.c "${static[@]/#-lrebeca/-l:librebeca.a}" libneighbor.a -o before
    timeout 30 ./after
    timeout 30 ./before
}

test_the_poll_loop_publishes_a_last_line_that_has_no_line_end() {
    cc "${cflags[@]}" poll_broker.c "${shared[@]}" -o poll_broker
    mkfifo typed said
    LD_LIBRARY_PATH=$prefix/lib timeout 30 ./poll_broker unix://socket <typed &
    local broker=$!
    timeout 30 "$prefix/bin/rebeca" sub --connect unix://socket --count 2 TRUE >lines 2>said &
    { read -r _ && printf 'one\ntwo'; } <said >typed
    wait $!
    kill "$broker"
    diff lines <(printf '{"line":"%s"}\n' one two)
}

test_a_cpp_program_links() {
    g++ -std=c++11 "${warnings[@]}" "${cflags[@]}" client.cpp "${shared[@]}" -pthread -o client
    LD_LIBRARY_PATH=$prefix/lib timeout 30 ./client
}

test_a_cpp_program_finds_the_header_for_cpp() {
    g++ -std=c++17 "${warnings[@]}" "${cflags[@]}" hello.cpp "${shared[@]}" -pthread -o hello_cpp
    says_hello ./hello_cpp
}

test_the_header_compiles_alone_in_each_language_with_any_features() {
    local standard feature compiler
    for standard in c99 c11 c++11 c++17; do
        compiler=(cc -x c -Wstrict-prototypes)
        [[ $standard != c++* ]] || compiler=(g++ -x c++)
        for feature in '' NONE HOST WILDCARDS PARSER PRINTER COVERING PLUGINS; do
            "${compiler[@]}" -std=$standard -pedantic-errors "${warnings[@]}" -fsyntax-only \
                ${feature:+-DREBECA_FEATURES "-DREBECA_HAS_$feature"} "${cflags[@]}" - \
                <<<$'#include <rebeca.h>\n#include <rebeca.h>'
        done
    done
}

test_cmake_finds_the_shared_and_the_static_library() {
    cmake -S . -B cmake -DCMAKE_PREFIX_PATH="$prefix" -DWANTED=0.1 -Werror=dev
    cmake --build cmake
    [[ $(readelf --dynamic cmake/shared) == *'[librebeca.so.0]'* && $(readelf --dynamic cmake/static) != *librebeca* ]]
    [[ $(timeout 30 cmake/shared) == 'It is hot in the attic.' ]]
    says_hello cmake/static
}

test_cmake_takes_this_version_for_an_earlier_one_and_not_for_a_later() {
    local wanted
    mkdir versions
    # shellcheck disable=SC2016
    echo 'cmake_minimum_required(VERSION 3.19)
        project(versions NONE)
        find_package(rebeca ${WANTED} REQUIRED)' >versions/CMakeLists.txt
    ask() { cmake -S versions -B versions/out -DCMAKE_PREFIX_PATH="$prefix" -DWANTED="$1" 2>&1; }
    for wanted in '' 0.0.1 "$version;EXACT" "0...$version" '0...<99'; do
        ask "$wanted"
    done
    for wanted in 99 '0.0.1;EXACT' "0...<$version" 0...0.0.1; do
        [[ $(ask "$wanted") == *"rebeca-config.cmake, version: $version"* ]]
    done
}

# What `rebeca [COMMAND]... --help` lists.
subcommands() { "$prefix/bin/rebeca" "$@" --help | sed -n '/^Commands:/,/^$/{/^  help /d;s/^  \([a-z-]\+\) .*/\1/p}'; }
options() { "$prefix/bin/rebeca" "$@" --help | sed -n 's/^ \+\(-., \)\?\(--[a-z-]\+\).*/\2/p'; }

# has_man_pages [COMMAND]...
has_man_pages() {
    local IFS=- text name
    text=$(groff -man -ww -K utf8 -T ascii -P -cbou -rHY=0 "$prefix/share/man/man1/rebeca${1:+-}$*.1" 2>warnings)
    IFS=$'\n'
    diff /dev/null warnings
    for name in $(options "$@"); do
        [[ $text == *"$name"* ]]
    done
    for name in $(subcommands "$@"); do
        has_man_pages "$@" "$name"
    done
}

test_every_command_has_a_man_page_with_its_options() {
    [[ $(subcommands store) == *salvage* && $(options run) == *--listen* ]]
    has_man_pages
}

test_bash_completes_commands_and_options() {
    # shellcheck disable=SC2016
    complete_line() {
        bash -c 'source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _rebeca rebeca "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"' \
            "$prefix/share/bash-completion/completions/rebeca" rebeca "$@"
    }
    [[ $(complete_line stat) == status && $(complete_line run --lis) == --listen && $(complete_line store sal) == salvage ]]
    grep -e '--listen' "$prefix/share/zsh/site-functions/_rebeca"
    grep -e '-l listen' "$prefix/share/fish/vendor_completions.d/rebeca.fish"
}

test_systemd_finds_no_fault_in_the_unit_and_little_exposure() {
    local unit=root/usr/local/lib/systemd/system/rebeca.service
    install -D -m 644 "$prefix/lib/systemd/system/rebeca.service" $unit
    install -D "$prefix/bin/rebeca" root/usr/local/bin/rebeca
    install -D /bin/sh root/bin/sh
    # Some faults are only warnings.
    systemd-analyze verify --root root --man=no --recursive-errors=no rebeca.service 2>&1 | diff /dev/null -
    systemd-analyze security --offline=yes --threshold=20 $unit
}

test_the_units_configuration_starts_a_broker_with_a_store() {
    sed "s|/run/rebeca/||; s|/var/lib/rebeca|state|; s|:7322\", |:0\", |" "$prefix/share/rebeca/rebeca.toml" >rebeca.toml
    # Otherwise `timeout` passes the signal on twice, and the second one cuts the broker off.
    timeout --foreground 30 "$prefix/bin/rebeca" run rebeca.toml &
    "$prefix/bin/rebeca" pub --connect unix://rebeca.sock --wait 20 --reliable n=1
    kill $!
    wait $!
    "$prefix/bin/rebeca" store check state
    # What is commented out has to be right too. Only its files are missing.
    sed 's/^#\([a-z[]\)/\1/; s|/etc/rebeca/|missing/|; s/hub.example/127.0.0.1/' rebeca.toml >whole.toml
    [[ $(timeout 30 "$prefix/bin/rebeca" run whole.toml 2>&1) == *missing/*'No such file'* ]]
}

# These two stand in for the commands that change the system, and act on the folder `system`.
pretend_install() { install "${@/#\//system/}"; }
pretend_systemctl() {
    local unit=system/usr/local/lib/systemd/system/${!#}.service command
    case $* in
    'enable --now '*)
        systemctl --root "$PWD/system" enable "$3"
        sed -i 's|/run/|system/run/|; s|/var/|'"$PWD"'/system/var/|; s|:7322", |:0", |' system/etc/rebeca/rebeca.toml
        mkdir -p system/run/rebeca
        read -ra command < <(sed -n 's| /| system/|g; s/^ExecStart=//p' "$unit")
        "$prefix/bin/${command[0]}" "${command[@]:1}" 2>journal &
        await journal 'listening on unix'
        ;;
    'reload '*) MAINPID=$! sh -c "$(sed -n 's/^ExecReload=//p' "$unit")" ;;
    *) return 1 ;;
    esac
}

test_the_manuals_commands_enable_start_and_reload_the_service() {
    local words
    mkdir -p service/system/usr/local/{lib,share} && cd service
    cp -R "$prefix/lib/systemd" system/usr/local/lib/
    cp -R "$prefix/share/rebeca" system/usr/local/share/
    while read -ra words; do
        [[ ${words[0]} == sudo ]]
        "pretend_${words[1]}" "${words[@]:2}" </dev/null
    done < <(snippet docs/reference/installing.md systemctl | sed 's/ *#.*//')
    [[ -L system/etc/systemd/system/multi-user.target.wants/rebeca.service ]]
    await journal 'reloaded: '
    [[ $(<journal) != *'not reloaded'* ]]
}

test_the_notices_have_what_is_linked_and_not_what_only_builds_or_tests() {
    local notices=$prefix/share/doc/rebeca/THIRD-PARTY-NOTICES.txt
    has_notices_for "$notices" "$prefix/bin/rebeca" "$prefix/lib/librebeca.so"
    grep 'Brian Smith' "$notices"
    grep 'UNICODE LICENSE' "$notices"
    [[ $(grep -c '^\(proptest\|syn\|windows-sys\) v' "$notices") == 0 ]]
}

run_tests
