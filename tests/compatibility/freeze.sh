#!/usr/bin/env bash
# Records what the checked-out commit promises, in releases/VERSION. `make baseline` builds what it needs.
#
#     freeze.sh REBECA LIBRARY_DIRECTORY FIRMWARE_DIRECTORY
set -euo pipefail

rebeca=$1 library=$2/librebeca.so firmware=$3
here=tests/compatibility
release=$here/releases/$("$rebeca" --version | cut -d ' ' -f 2)

fail() { echo "freeze.sh: $*" >&2 && exit 1; }
[[ ! -e $release ]] || fail "$release is there already. Raise the version first."
git diff --quiet HEAD || fail "there are changes that are not committed."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/release" "$work/programs"

git rev-parse HEAD >"$work/release/commit"
touch "$work/release/outgrown.txt"
python3 -B $here/abi.py record include/rebeca.h >"$work/release/declarations.abi"
strip --strip-debug "$library" -o "$work/librebeca.so"
abidw --no-corpus-path --no-architecture --no-elf-needed "$work/librebeca.so" >"$work/release/library.abi"
$here/command_line.sh "$rebeca" >"$work/release/command-line.txt"
git ls-files rebeca-core/tests/fixtures rebeca-cli/tests/{stores,recordings} | xargs sha256sum >"$work/release/fixtures.sha256"

git archive HEAD include tests/c tests/cpp c-examples scripts/{background,demo-firmware}.sh | tar -x -C "$work/programs"
for image in mps2-an385/device mps2-an385/router microbit/device; do
    mkdir -p "$work/programs/images/${image%/*}"
    arm-none-eabi-strip "$firmware/$image.elf" -o "$work/programs/images/$image.elf"
done
tar -c -C "$work/programs" --sort=name --owner=0 --group=0 --numeric-owner --mtime=@0 . | gzip -9n >"$work/release/programs.tar.gz"

mkdir -p "${release%/*}"
cp -r "$work/release" "$release"
echo "Commit $release."
