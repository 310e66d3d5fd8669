#!/usr/bin/env bash
# Installs the header, the libraries, rebeca.pc and the command. `make install` runs it.
#
#     [DESTDIR=STAGE] install.sh PREFIX REBECA
set -euo pipefail

# Not every shell expands the tilde of PREFIX=~/.local.
prefix=$(realpath --canonicalize-missing --no-symlinks "${1/#\~\//$HOME/}")
command=$2
root=${DESTDIR:-}$prefix
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# cargo-c has a cargo of its own. In one folder, each of the two would rebuild what the other has built.
cargo cinstall --locked -p rebeca-ffi --target-dir "${CARGO_TARGET_DIR:-target}/cargo-c" \
    --prefix "$prefix" --libdir lib ${DESTDIR:+--destdir "$DESTDIR"}
install -D "$command" "$root/bin/rebeca"

# Rust's archive also exports its runtime, and routines that libgcc and libm have too. It becomes
# one object, with only what rebeca_* needs and every other symbol local. Section groups are
# dissolved, or the linker would drop ours in favor of another Rust library's.
archive=$root/lib/librebeca.a
mapfile -t roots < <(nm --dynamic --defined-only "$root/lib/librebeca.so" | sed 's/.* /--undefined=/')
objcopy --strip-debug --remove-section='.llvm*' "$archive" "$work/rust.a"
ld --relocatable --gc-sections --force-group-allocation "${roots[@]}" "$work/rust.a" -o "$work/rebeca.o"
objcopy --wildcard --keep-global-symbol='rebeca_*' "$work/rebeca.o"
strip --strip-unneeded "$work/rebeca.o"
ar rcsD "$work/librebeca.a" "$work/rebeca.o"
install -m 644 "$work/librebeca.a" "$archive"

# The compiler adds the unwinder by itself, and with -static there is no libgcc_s.
sed -i 's/ -lgcc_s//' "$root/lib/pkgconfig/rebeca.pc"
