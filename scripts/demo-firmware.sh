#!/usr/bin/env bash
# Boots the example images in QEMU, linked by their UARTs to `rebeca run`, and checks that a filter
# keeps readings off the line. `make demo-firmware` builds what it needs.
#
#     demo-firmware.sh REBECA FIRMWARE_DIRECTORY
set -euo pipefail

rebeca=$1
firmware=$2
readings=150
hot_readings=40
# shellcheck source=scripts/background.sh
source "$(dirname "${BASH_SOURCE[0]}")/background.sh"

# boot NAME BOARD/APP UART...: the first UART gets a new pseudo-terminal, and is left in $port.
boot() {
    start "$1" c-examples/firmware/emulate.sh "${2%/*}" "$firmware/$2.elf" -serial pty "${@:3}"
    await "$1.out" /dev/
    port=$(grep -o '/dev/[^ ]*' "$logs/$1.out")
}

# link_host NAME: links a broker to $port, and leaves its address in $host.
link_host() {
    start "$1" "$rebeca" run --listen tcp://127.0.0.1:0 --connect "serial://$port?baud=115200"
    await "$1.err" 'link up'
    host=$(url_of "$1")
    grep 'link up' "$logs/$1.err"
}

tell() { "$rebeca" pub --connect "$host" "$@"; }

# subscribe NAME FILTER COUNT
subscribe() {
    start "$1" "$rebeca" sub --connect "$host" --count "$3" "$2"
    await "$1.err" subscribed
}

# Leaves in $sent the bytes that the device has given to its UART.
ask_device() {
    local name=report${#started[@]}
    subscribe "$name" "report = 'device'" 1
    tell command=report
    await "$name.out" tx_bytes
    sent=$(sed 's/.*"tx_bytes":\([0-9]*\).*/\1/' "$logs/$name.out")
}

# take_readings NAME FILTER COUNT: leaves in $cost the bytes that the device sent meanwhile.
take_readings() {
    tell command=read count=0
    ask_device
    local before=$sent
    subscribe "$1" "$2" "$3"
    tell command=read count=$readings period_ms=2
    await "$1.out" temp "$3"
    ask_device
    cost=$((sent - before))
    head -n 3 "$logs/$1.out"
    echo "... $3 of $readings readings arrived, and the device's UART sent $cost bytes."
}

heading "A Cortex-M3 in QEMU, linked by its UART to rebeca run"
boot device mps2-an385/device
link_host host

heading 'rebeca sub "temp > 0"'
take_readings all 'temp > 0' $readings
cost_of_all=$cost

heading 'rebeca sub "temp > 30"'
take_readings hot 'temp > 30' $hot_readings
if ((2 * cost > cost_of_all)); then
    echo "demo: the filter did not keep the other readings off the line." >&2
    exit 1
fi
echo "The filter ran on the device, so the other readings were never sent."

heading "Across two microcontrollers: Cortex-M0 device -> Cortex-M3 router -> rebeca run"
boot far_device microbit/device
boot router mps2-an385/router -serial "$port"
link_host far_host
subscribe first 'temp > 0' 1
await first.out temp
take_readings far_hot 'temp > 30' $hot_readings
