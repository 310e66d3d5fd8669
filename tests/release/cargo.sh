#!/usr/bin/env bash
# Installs the command from the last commit with `cargo install --git`, and builds both the command and the
# library from what `cargo package` packs, away from the checkout.
#
#     cargo.sh TARGET_DIR
set -euo pipefail

CARGO_TARGET_DIR=$(realpath --canonicalize-missing "$1")
export CARGO_TARGET_DIR
# shellcheck source=tests/install/harness.sh
source "$(dirname "${BASH_SOURCE[0]}")/../install/harness.sh"
cd "$work"
git clone --quiet "$checkout" clone

# serves REBECA: a notification gets through a broker.
serves() {
    timeout 60 "$1" run --listen unix://socket &
    mkfifo said
    timeout 60 "$1" sub --connect unix://socket --count 1 'temp > 30' >heard 2>said &
    { read -r _ && "$1" pub --connect unix://socket temp=31.5 && cat; } <said
    wait $!
    rm said
    [[ $(<heard) == '{"temp":31.5}' ]]
}

test_cargo_installs_the_command_from_git() {
    mkdir git && cd git
    (cd ../clone && CARGO_INSTALL_ROOT=$work/git bash -ec "$(snippet docs/reference/installing.md 'cargo install')")
    [[ $(ls bin) == rebeca ]]
    serves bin/rebeca
}

test_the_packaged_crates_build_the_command_and_the_library() {
    local crate name
    rm -rf "$CARGO_TARGET_DIR/package"
    (cd clone && cargo package --locked)
    mkdir -p crates/.cargo && cd crates
    # This stands for the registry that they would be published to.
    echo '[patch.crates-io]' >.cargo/config.toml
    for crate in "$CARGO_TARGET_DIR"/package/*.crate; do
        name=$(basename "${crate%-*}")
        mkdir "$name"
        tar --extract --file "$crate" --directory "$name" --strip-components 1
        cmp "$name/LICENSE-MIT" "$checkout/LICENSE-MIT"
        cmp "$name/LICENSE-APACHE" "$checkout/LICENSE-APACHE"
        grep -x 'license = "MIT OR Apache-2.0"' "$name/Cargo.toml"
        echo "$name.path = '$name'" >>.cargo/config.toml
    done
    (cd rebeca-cli && cargo build)
    serves "$CARGO_TARGET_DIR/debug/rebeca"
    (cd rebeca-ffi && cargo rustc --crate-type cdylib)
    cc -Irebeca-ffi/include "$checkout/c-examples/hello.c" -L"$CARGO_TARGET_DIR/debug" -lrebeca -o hello
    [[ $(LD_LIBRARY_PATH=$CARGO_TARGET_DIR/debug timeout 30 ./hello) == 'It is hot in the attic.' ]]
}

run_tests
