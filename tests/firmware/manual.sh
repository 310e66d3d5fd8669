#!/usr/bin/env bash
# Runs the manual's commands for boards, with QEMU as the board. It needs a network of its own.
#
#     manual.sh REBECA FIRMWARE_DIRECTORY
set -euo pipefail

rebeca=$(realpath "$1") firmware=$(realpath "$2")
# shellcheck source=tests/install/harness.sh
source "$(dirname "${BASH_SOURCE[0]}")/../install/harness.sh"
unset MAKEFLAGS FLASH

mkdir "$work/bin"
ln -s "$rebeca" "$work/bin/rebeca"
# The programmer. It leaves what it would write to the board in a file.
cat >"$work/bin/pyocd" <<EOF
#!/bin/sh
[ "\$1 \$2 \$3" = 'load --target nrf51' ] && arm-none-eabi-objcopy -I ihex -O binary "\$4" '$work/flashed.bin'
EOF
chmod +x "$work/bin/pyocd"
PATH=$work/bin:$PATH

# enter_checkout [IMAGE]...: changes to a new folder that has the examples, the archives and these images.
enter_checkout() {
    local image
    cd "$(mktemp -d -p "$work")"
    mkdir -p build/firmware/microbit
    cp -R "$checkout/c-examples" .
    ln -s "$firmware/lib" build/firmware/
    for image; do
        cp "$firmware/microbit/$image" build/firmware/microbit/
    done
}

start() { timeout 120 bash -ec "$1" </dev/null & }

# boot COMMANDS: they start QEMU, whose serial device goes into $port.
boot() {
    start "$1" >qemu.log
    await qemu.log /dev/pts/
    port=$(grep -o '/dev/pts/[0-9]*' qemu.log)
}

# hears FILTER [OPTION]...
hears() { timeout 60 rebeca sub --wait 30 --count 1 "$@"; }

test_a_flashed_board_links_to_a_broker() {
    local commands flash link
    enter_checkout
    commands=$(snippet docs/firmware.md 'APP=device flash')
    flash=$(head -n 1 <<<"$commands") link=$(tail -n +2 <<<"$commands")
    bash -ec "$flash"
    boot "c-examples/firmware/emulate.sh microbit '$work/flashed.bin' -serial pty"
    [[ $link == */dev/ttyACM0* ]]
    start "${link//\/dev\/ttyACM0/$port}"
    hears 'temp > 0'
}

test_qemu_prints_the_device_to_connect_to() {
    enter_checkout device.elf
    boot "$(snippet docs/firmware.md emulate.sh)"
    hears 'temp > 0' --connect "serial://$port"
}

test_the_valve_links_with_the_key_from_the_file() {
    enter_checkout valve.elf
    bash -ec "$(snippet docs/reference/psk.md 'openssl rand' | grep 'openssl rand')"
    boot "$(snippet docs/reference/psk.md emulate.sh)"
    start "rebeca run --psk-file keys --listen unix://socket --connect 'serial://$port?psk'" 2>broker.log
    await broker.log 'link up: valve'
}

run_tests
