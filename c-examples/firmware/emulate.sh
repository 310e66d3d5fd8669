#!/usr/bin/env bash
# Runs an image in QEMU: emulate.sh BOARD IMAGE.elf [QEMU OPTION]...
# Each `-serial WHERE` connects the next UART. What the image prints goes to stdout.
set -euo pipefail

case ${1:-} in
virt) qemu=(qemu-system-riscv32 -bios none) ;;
microbit | mps2-an385 | mps2-an386) qemu=(qemu-system-arm) ;;
*) echo "usage: $0 microbit|mps2-an385|mps2-an386|virt IMAGE.elf [QEMU OPTION]..." >&2; exit 2 ;;
esac
exec "${qemu[@]}" -machine "$1" -kernel "$2" -nodefaults -display none \
    -chardev file,id=console,path=/dev/stdout,append=on \
    -semihosting-config enable=on,target=native,chardev=console "${@:3}"
