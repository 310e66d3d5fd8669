#!/usr/bin/env bash
# Unpacks the archive for a Cortex-M4F outside the checkout, moves it, and runs images that are built with it.
#
#     firmware.sh ARCHIVE REBECA
set -euo pipefail

rebeca=$(realpath "$2")
# shellcheck source=tests/install/harness.sh
source "$(dirname "${BASH_SOURCE[0]}")/harness.sh"
unpack "$1"
cp "$checkout"/tests/firmware/cmake/* .
cp -R "$prefix/c-examples/firmware" bsp
"$rebeca" compile --name warm 'temp > 20.25' >warm.h

run() { timeout 120 bsp/emulate.sh mps2-an386 "$1" </dev/null; }

test_cmake_finds_the_library() {
    cmake -S . -B cmake -DCMAKE_PREFIX_PATH="$prefix/device" -DBSP="$work/bsp"
    cmake --build cmake
    run cmake/thermostat
}

test_pkg_config_finds_the_library() {
    local flags=()
    PKG_CONFIG_LIBDIR=$prefix/device ask_pkg_config flags --cflags --libs
    arm-none-eabi-gcc -mthumb -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16 -Os -ffreestanding -nostdlib \
        -Ibsp/platform main.c bsp/boards/mps2.c bsp/platform/{cortex_m,start,clock,serial,string}.c \
        -Lbsp/platform -Tbsp/boards/mps2.ld -Wl,--gc-sections "${flags[@]}" -o thermostat
    run thermostat
}

test_the_example_builds_where_it_lies() {
    env -u MAKEFLAGS make -C "$prefix/c-examples/firmware" BOARD=mps2-an386 REBECA="$rebeca"
    [[ $(arm-none-eabi-nm "$prefix/build/firmware/mps2-an386/device.elf") == *' T rebeca_init'* ]]
}

test_the_notices_have_the_firmwares_crates_and_not_the_hosts() {
    local notices=$prefix/device/THIRD-PARTY-NOTICES.txt
    [[ $(grep -c '^\(heapless\|postcard\|rlsf\|spin\) v[0-9.]*: .*MIT' "$notices") -ge 4 ]]
    [[ $(grep -c '^\(ring\|mio\|curve25519-dalek\) v' "$notices") == 0 ]]
    ls "$prefix"/device/{LICENSE-APACHE,LICENSE-MIT,RUST-NOTICES.html}
}

run_tests
