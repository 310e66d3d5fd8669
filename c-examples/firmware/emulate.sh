#!/usr/bin/env bash
# Runs an image in QEMU: emulate.sh BOARD IMAGE.elf [QEMU OPTION]...
# Each `-serial WHERE` connects the next UART. What the image prints goes to stdout.
# Boards that run the same image in one network each need another SERIAL_NUMBER. QEMU's micro:bit
# has a fixed one.
set -euo pipefail

number=loader,data-len=4,data=${SERIAL_NUMBER:-1}
case ${1:-} in
microbit) qemu=(qemu-system-arm) ;;
mps2-an385 | mps2-an386) qemu=(qemu-system-arm -device "$number,addr=0x3ffffc") ;;
virt) qemu=(qemu-system-riscv32 -device "$number,addr=0x80200000" -bios none) ;;
*) echo "usage: $0 microbit|mps2-an385|mps2-an386|virt IMAGE.elf [QEMU OPTION]..." >&2; exit 2 ;;
esac
exec "${qemu[@]}" -machine "$1" -kernel "$2" -nodefaults -display none \
    -chardev file,id=console,path=/dev/stdout,append=on \
    -semihosting-config enable=on,target=native,chardev=console "${@:3}"
