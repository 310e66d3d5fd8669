#!/usr/bin/env bash
# Lays out the tree that `make install` installs and `make dist` packs. No file in it names its place.
#
#     install.sh ROOT TARGET LIBRARY_FOLDER COMMAND
#
# For another processor, CROSS is the prefix of its binutils, and EMULATOR what runs its programs.
set -euo pipefail
umask 022

root=$1 target=$2 libraries=$3 command=$4
cross=${CROSS:-}
read -ra emulator <<<"${EMULATOR:-}"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# put FILE PATH. Unlike cp, this leaves the old file to the programs that run from it.
put() { install -D -m 644 "$1" "$root/$2"; }
# put_output PATH COMMAND...
put_output() { "${@:2}" >"$work/output" && put "$work/output" "$1"; }
rebeca() { "${emulator[@]}" "$command" "$@"; }

version=$(rebeca --version)
version=${version#rebeca }
fill_in() { sed "s/@VERSION@/$version/" "packaging/$1"; }

install -D "$command" "$root/bin/rebeca"
put include/rebeca.h include/rebeca.h
put include/rebeca.hpp include/rebeca.hpp

install -D "$libraries/librebeca.so" "$root/lib/librebeca.so.$version"
ln -sf "librebeca.so.$version" "$root/lib/librebeca.so.0"
ln -sf librebeca.so.0 "$root/lib/librebeca.so"

# Rust's archive also exports its runtime, and routines that libgcc and libm have too. It becomes
# one object, with only what rebeca_* needs and every other symbol local. Section groups are
# dissolved, or the linker would drop ours in favor of another Rust library's.
mapfile -t roots < <("${cross}nm" --dynamic --defined-only "$libraries/librebeca.so" | sed 's/.* /--undefined=/')
"${cross}objcopy" --strip-debug --remove-section='.llvm*' "$libraries/librebeca.a" "$work/rust.a"
"${cross}ld" --relocatable --gc-sections --force-group-allocation "${roots[@]}" "$work/rust.a" -o "$work/rebeca.o"
"${cross}objcopy" --wildcard --keep-global-symbol='rebeca_*' "$work/rebeca.o"
"${cross}strip" --strip-unneeded "$work/rebeca.o"
"${cross}ar" rcsD "$work/librebeca.a" "$work/rebeca.o"
put "$work/librebeca.a" lib/librebeca.a

put_output lib/pkgconfig/rebeca.pc fill_in rebeca.pc
put packaging/rebeca-config.cmake lib/cmake/rebeca/rebeca-config.cmake
put_output lib/cmake/rebeca/rebeca-config-version.cmake fill_in rebeca-config-version.cmake
put packaging/rebeca.service lib/systemd/system/rebeca.service
put packaging/rebeca.toml share/rebeca/rebeca.toml
put_output share/rebeca/rebeca.lua tools/wireshark/join.sh

rebeca man "$root/share/man/man1"
put_output share/bash-completion/completions/rebeca rebeca completions bash
put_output share/fish/vendor_completions.d/rebeca.fish rebeca completions fish
put_output share/zsh/site-functions/_rebeca rebeca completions zsh

manual=$root/share/doc/rebeca
# An earlier version may have had other pages.
rm -rf "$manual"/{docs,c-examples}
mkdir -p "$manual"
cp -R README.md docs c-examples "$manual/"
# The rest of the source is not installed, so links into it become its paths.
# shellcheck disable=SC2016
find "$manual/docs" -name '*.md' -exec \
    sed -Ei 's#\[([^]]*)\]\((\.\./)+((include|benches|gateways|rebeca-[a-z]+)/[^)]*)\)#\1 (`\3` in the source)#g' {} +
packaging/licenses.sh "$manual" "$target" -p rebeca-ffi -p rebeca-cli
chmod -R u+w,go=u-w "$manual"
