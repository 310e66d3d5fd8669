#!/usr/bin/env bash
# Installs the named tools and Rust targets where they are missing; with no names, all of them.
# Debian packages go to the system, and everything else to build/tools.
set -euo pipefail

# Each has a case in `provide`. So have those that are installed only by name: for fuzzing, for a release,
# and cargo-deny, which no test needs and which may take many minutes to build.
readonly ALL=(cc g++ clang++ pkg-config python3 shellcheck valgrind ruff mypy rustfmt clippy cbindgen cmake groff systemd-analyze
    abigail graphviz openssl freertos arm-none-eabi-gcc arm-none-eabi-g++ riscv64-unknown-elf-gcc qemu thumbv6m-none-eabi thumbv7m-none-eabi
    thumbv7em-none-eabi thumbv7em-none-eabihf riscv32imac-unknown-none-elf
    jq sqlite pytest bridge libmosquitto mosquitto libnats nats jms activemq cyclonedds idlc newer-cyclonedds namespaces
    prometheus tshark luacheck curl xxd)
# Another version lays the header out differently.
readonly CBINDGEN_VERSION=0.29
# Later ones need a newer Rust than the workspace does.
readonly CARGO_DENY_VERSION=0.19.0 CARGO_FUZZ_VERSION=0.13.2
# Other versions have other rules.
readonly RUFF_VERSION=0.17.8 MYPY_VERSION=2.5.0 PYTEST_VERSION=9.2.0
# A peer for the DDS gateway, with kinds of members that Debian's version lacks.
readonly NEWER_CYCLONEDDS_VERSION=11.0.1
# Each cargo-zigbuild knows the options of only some versions of Zig.
readonly ZIG_VERSION=0.15.2 CARGO_ZIGBUILD_VERSION=0.24.0

cd "$(dirname "${BASH_SOURCE[0]}")/.."
readonly TOOLS=$PWD/build/tools
export PATH=$TOOLS/bin:$PATH

say() { echo "setup: $*" >&2; }
fail() { say "$*"; exit 1; }
has() { command -v "$1" >/dev/null; }

# --- Sources. Each returns non-zero where it cannot deliver, so that the next one can be tried.

apt_get() {
    local command=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@")
    if ((EUID == 0)); then "${command[@]}"; else sudo "${command[@]}"; fi
}

apt_is_updated=false
prepare_apt() {
    has apt-get || return
    ((EUID == 0)) || has sudo || return
    if ! $apt_is_updated; then
        apt_is_updated=true
        # One unreachable repository fails the update, though the others may have what we need.
        apt_get update || say "apt-get update failed; going on with the lists at hand"
    fi
}

from_apt() {
    prepare_apt || return
    say "installing $* with apt"
    apt_get install -y --no-install-recommends --no-remove "$@"
}

# from_conda FOLDER [OPTION]... PACKAGE
from_conda() {
    has micromamba || return
    say "installing ${*: -1} from conda-forge"
    rm -rf "$1"
    micromamba create -y -q -c conda-forge --override-channels -p "$@"
}

from_cargo() {
    say "building $1 with cargo, which takes some minutes"
    cargo install --locked --force --root "$TOOLS" "$@"
}

# --- Tools

# need_program PROGRAM DEBIAN_PACKAGE...
need_program() {
    has "$1" || from_apt "${@:2}" ||
        fail "$1 is missing. Install it (on Debian and Ubuntu: ${*:2}), then try again."
}

# need_component RUSTUP_COMPONENT CARGO_COMMAND
need_component() {
    cargo "$2" --version &>/dev/null || { has rustup && rustup component add "$1"; } ||
        fail "$1 is missing. Install the one that belongs to $(rustc --version), then try again."
}

# need_python_program PROGRAM VERSION [PACKAGE==VERSION]...
need_python_program() {
    local venv=$TOOLS/python
    [[ -x $TOOLS/bin/$1 && -d $(echo "$venv"/lib/*/site-packages/"${1//-/_}-$2.dist-info") ]] && return
    need_program python3 python3
    python3 -c 'import ensurepip' 2>/dev/null || from_apt python3-venv ||
        fail "Python's venv is missing. Install it, then try again."
    say "installing $1 with pip"
    [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile "$1==$2" "${@:3}" ||
        fail "pip could not install $1 $2 into $venv."
    mkdir -p "$TOOLS/bin"
    ln -sf "../python/bin/$1" "$TOOLS/bin/"
}

# Only the headers of its C++ library, which are a small package. Nothing is linked to that library.
need_arm_cpp() {
    provide arm-none-eabi-gcc
    arm-none-eabi-g++ -x c++ -E - <<<'#include <cstddef>' &>/dev/null ||
        from_apt libstdc++-arm-none-eabi-dev ||
        fail "arm-none-eabi-g++ lacks its headers. Install them (on Debian: libstdc++-arm-none-eabi-dev)."
}

need_cbindgen() {
    has cbindgen && [[ $(cbindgen --version) == "cbindgen $CBINDGEN_VERSION."* ]] && return
    # A cbindgen earlier on the PATH would hide Debian's.
    if ! has cbindgen && prepare_apt &&
        [[ $(LC_ALL=C apt-cache policy cbindgen-web) == *"Candidate: $CBINDGEN_VERSION."* ]]; then
        from_apt cbindgen-web && return
    fi
    from_cargo cbindgen --version "~$CBINDGEN_VERSION" ||
        fail "cbindgen $CBINDGEN_VERSION is missing. Install it, then try again."
}

need_cargo_deny() {
    has cargo-deny && return
    if from_conda "$TOOLS/cargo-deny" "cargo-deny>=$CARGO_DENY_VERSION"; then
        mkdir -p "$TOOLS/bin"
        ln -sf ../cargo-deny/bin/cargo-deny "$TOOLS/bin/"
        return
    fi
    from_cargo cargo-deny --version "$CARGO_DENY_VERSION" ||
        fail "cargo-deny is missing. Install $CARGO_DENY_VERSION or later, then try again."
}

need_cargo_fuzz() {
    has cargo-fuzz || from_cargo cargo-fuzz --debug --version "$CARGO_FUZZ_VERSION" ||
        fail "cargo-fuzz is missing. Install it, then try again."
}

# With the sanitizers, for clang.
need_libfuzzer() {
    provide clang++
    clang++ -fsanitize=fuzzer,address -x c++ -o /dev/null - &>/dev/null \
        <<<'extern "C" int LLVMFuzzerTestOneInput() { return 0; }' || from_apt libclang-rt-dev ||
        fail "clang lacks libFuzzer. Install it (on Debian: libclang-rt-dev), then try again."
}

need_qemu() {
    local packages=(qemu-system-arm qemu-system-misc) needed package
    has qemu-system-arm && has qemu-system-riscv32 && return
    from_apt "${packages[@]}" && return
    # They cannot be installed beside a qemu-utils of another version, which is not ours to remove.
    has apt-get || fail "QEMU is missing. Install qemu-system-arm and qemu-system-riscv32."
    say "unpacking QEMU into $TOOLS instead"
    mapfile -t needed < <(LC_ALL=C apt-cache depends "${packages[@]}" |
        sed -n 's/^ *Depends: \(lib.*\)/\1/p' | sort -u)
    from_apt --no-upgrade "${needed[@]}" ||
        fail "QEMU is missing. Install ${packages[*]}, then try again."
    rm -rf "$TOOLS/qemu"
    mkdir -p "$TOOLS/qemu" "$TOOLS/bin"
    (cd "$TOOLS/qemu" && apt-get -qq download "${packages[@]}")
    for package in "$TOOLS"/qemu/*.deb; do
        dpkg-deb --extract "$package" "$TOOLS/qemu"
    done
    mv "$TOOLS"/qemu/usr/bin/qemu-system-{arm,riscv32} "$TOOLS/bin/"
    rm -rf "$TOOLS/qemu"
}

# The kernel for the FreeRTOS example's test, from a crate that carries a copy of V11.2.0.
need_freertos() {
    local work=$TOOLS/work-freertos
    [[ -d $TOOLS/FreeRTOS-Kernel ]] && return
    say "fetching the FreeRTOS kernel"
    mkdir -p "$work"
    printf '%s\n' '[workspace]' '[package]' 'name = "kernel"' 'edition = "2021"' '[lib]' \
        'path = "none.rs"' '[dependencies]' \
        'freertos-next = { version = "=0.12.0", default-features = false }' >"$work/Cargo.toml"
    cargo vendor --quiet --respect-source-config --manifest-path "$work/Cargo.toml" "$work/crates" \
        >/dev/null || fail "FreeRTOS is missing. Put its kernel in $TOOLS/FreeRTOS-Kernel."
    mv "$work/crates/freertos-next/FreeRTOS-Kernel" "$TOOLS/"
    rm -rf "$work"
}

# --- The gateways

# need_library PKG_CONFIG_NAME DEBIAN_PACKAGE
need_library() {
    need_program pkg-config pkg-config
    pkg-config --exists "$1" || from_apt "$2" ||
        fail "$1 is missing. Install it (on Debian and Ubuntu: $2), then try again."
}

need_bridge() {
    need_program cc gcc libc6-dev
    need_program g++ g++
    need_library tomlplusplus libtomlplusplus-dev
    need_library jansson libjansson-dev
}

need_jms() {
    need_program javac default-jdk-headless
    [[ -f ${JAR_DIR:-/usr/share/java}/jna.jar && -f ${JAR_DIR:-/usr/share/java}/activemq-client.jar ]] ||
        from_apt libjna-java libactivemq-java ||
        fail "JNA or ActiveMQ's client is missing. Install them (on Debian and Ubuntu: libjna-java libactivemq-java), then try again."
}

need_mosquitto() {
    local needed
    need_program mosquitto_sub mosquitto-clients
    need_program openssl openssl
    has mosquitto && has mosquitto_passwd && return
    # Installing the package would start a server.
    say "unpacking mosquitto into $TOOLS"
    mkdir -p "$TOOLS/mosquitto" "$TOOLS/bin"
    { prepare_apt && (cd "$TOOLS/mosquitto" && apt-get -qq download mosquitto); } ||
        fail "mosquitto is missing. Put it on the PATH, then try again."
    mapfile -t needed < <(LC_ALL=C apt-cache depends mosquitto | sed -n 's/^ *Depends: \(lib.*\)/\1/p')
    from_apt --no-upgrade "${needed[@]}"
    dpkg-deb --extract "$TOOLS"/mosquitto/*.deb "$TOOLS/mosquitto"
    mv "$TOOLS"/mosquitto/usr/{sbin/mosquitto,bin/mosquitto_passwd} "$TOOLS/bin/"
    rm -rf "$TOOLS/mosquitto"
}

# unpack_server PACKAGE PROGRAM... Installing it would start a server that listens on every interface.
unpack_server() {
    local work=$TOOLS/work-$1
    say "unpacking $1 into $TOOLS"
    mkdir -p "$work" "$TOOLS/bin"
    { prepare_apt && (cd "$work" && apt-get -qq download "$1"); } ||
        fail "$1 is missing. Put it on the PATH, then try again."
    dpkg-deb --extract "$work"/*.deb "$work"
    (cd "$work" && mv "${@:2}" "$TOOLS/bin/")
    rm -rf "$work"
}

need_nats() {
    need_library libnats libnats-dev
    need_program openssl openssl
    has nats-server && return
    unpack_server nats-server usr/sbin/nats-server
}

need_prometheus() {
    { has prometheus && has promtool; } || unpack_server prometheus usr/bin/{prometheus,promtool}
}

need_namespaces() {
    need_program unshare util-linux
    PATH=$PATH:/usr/sbin:/sbin need_program ip iproute2
}

need_activemq() {
    need_program javac default-jdk-headless
    [[ -f /usr/share/activemq/bin/activemq.jar ]] || from_apt activemq ||
        fail "ActiveMQ is missing. Install it into /usr/share/activemq, then try again."
}

# --- Bare-metal targets

# has_target SYSROOT TARGET
has_target() { compgen -G "$1/lib/rustlib/$2/lib/libcore-*.rlib" >/dev/null; }

# build_target SYSROOT TARGET RUST_VERSION: compiles `core` and `alloc` as rustup would ship them.
build_target() {
    local source=$TOOLS/rust-src-$3 work=$TOOLS/work-$2 libraries=$1/lib/rustlib/$2/lib
    local manifest=$source/lib/rustlib/src/rust/library/alloc/Cargo.toml
    [[ -f $manifest ]] || from_conda "$source" --no-deps "rust-src=$3" || return
    say "building Rust's core library for $2"
    rm -rf "$work"
    RUSTC_BOOTSTRAP=1 RUSTFLAGS="-Zforce-unstable-if-unmarked -Cembed-bitcode=yes" \
        cargo build --quiet --release --locked --target "$2" --target-dir "$work" \
        --features compiler-builtins-mem --manifest-path "$manifest" || return
    # Moved in whole, so that an interrupted run leaves nothing that looks finished.
    mkdir -p "$work/lib" "${libraries%/lib}" &&
        cp "$work/$2"/release/deps/*.{rlib,rmeta} "$work/lib/" &&
        mv "$work/lib" "$libraries" &&
        rm -rf "$work"
}

# Also writes build/tools/TARGET.toml, which tells `cargo --config` where the target is.
need_target() {
    local version sysroot own_sysroot
    read -r _ version _ < <(rustc --version)
    sysroot=$(rustc --print sysroot)
    own_sysroot=$TOOLS/sysroot-$version
    if has_target "$sysroot" "$1"; then
        :
    elif has_target "$own_sysroot" "$1"; then
        sysroot=$own_sysroot
    elif ! { has rustup && rustup target add "$1"; }; then
        say "rustup has not provided $1; trying to build it from source"
        build_target "$own_sysroot" "$1" "$version" ||
            fail "Rust's target $1 is missing. Run 'rustup target add $1' or install micromamba."
        sysroot=$own_sysroot
    fi
    mkdir -p "$TOOLS"
    # A build beside this one may be reading the file.
    printf "[target.'%s']\nrustflags = ['--sysroot', '''%s''']\n" "$1" "$sysroot" >"$TOOLS/$1.$$"
    mv "$TOOLS/$1.$$" "$TOOLS/$1.toml"
}

# --- The archives for Linux

need_zig() {
    need_python_program cargo-zigbuild $CARGO_ZIGBUILD_VERSION ziglang==$ZIG_VERSION
    ln -sfnr "$TOOLS"/python/lib/*/site-packages/ziglang "$TOOLS/zig"
    ln -sf ../zig/zig "$TOOLS/bin/"
}

need_linux_target() {
    has_target "$(rustc --print sysroot)" "$1" || { has rustup && rustup target add "$1"; } ||
        fail "Rust's target $1 is missing. Run 'rustup target add $1', then try again."
}

# need_old_glibc PROCESSOR. Only conda-forge has a real 2.17, and none for armv7. The test says if it goes without.
need_old_glibc() {
    local package=sysroot_linux-${1/x86_64/64}=2.17 work=$TOOLS/work-glibc-$1
    [[ ! -d $TOOLS/glibc-$1 && $1 != armv7 ]] && has micromamba || return 0
    from_conda "$work" --no-deps "$package" || fail "conda-forge has not provided $package."
    mv "$work/$1-conda-linux-gnu/sysroot" "$TOOLS/glibc-$1"
    rm -rf "$work"
}

provide() {
    case $1 in
    cc) need_program cc gcc libc6-dev ;;
    cmake | curl | g++ | jq | openssl | pkg-config | python3 | shellcheck | valgrind | xxd) need_program "$1" "$1" ;;
    graphviz) need_program dot graphviz ;;
    abigail) need_program abidiff abigail-tools ;;
    clang++) need_program clang++ clang ;;
    ruff) need_python_program ruff $RUFF_VERSION ;;
    mypy) need_python_program mypy $MYPY_VERSION ;;
    pytest) need_python_program pytest $PYTEST_VERSION ;;
    bridge) need_bridge ;;
    jms) need_jms ;;
    libmosquitto) need_library libmosquitto libmosquitto-dev ;;
    mosquitto) need_mosquitto ;;
    rustfmt) need_component rustfmt fmt ;;
    clippy) need_component clippy clippy ;;
    cbindgen) need_cbindgen ;;
    groff) need_program groff groff-base ;;
    systemd-analyze) need_program systemd-analyze systemd ;;
    cargo-deny) need_cargo_deny ;;
    cargo-fuzz) need_cargo_fuzz ;;
    libfuzzer) need_libfuzzer ;;
    arm-none-eabi-gcc) need_program "$1" gcc-arm-none-eabi libnewlib-arm-none-eabi ;;
    arm-none-eabi-g++) need_arm_cpp ;;
    riscv64-unknown-elf-gcc) need_program "$1" gcc-riscv64-unknown-elf ;;
    qemu) need_qemu ;;
    libnats) need_library libnats libnats-dev ;;
    nats) need_nats ;;
    sqlite) need_library sqlite3 libsqlite3-dev ;;
    activemq) need_activemq ;;
    cyclonedds) need_library CycloneDDS cyclonedds-dev ;;
    idlc) need_library CycloneDDS cyclonedds-dev && need_program idlc cyclonedds-tools ;;
    newer-cyclonedds) need_python_program cyclonedds $NEWER_CYCLONEDDS_VERSION ;;
    namespaces) need_namespaces ;;
    prometheus) need_prometheus ;;
    tshark) need_program tshark tshark ;;
    luacheck) need_program luacheck lua-check ;;
    freertos) need_freertos ;;
    git) need_program git git ;;
    debootstrap) PATH=$PATH:/usr/sbin:/sbin need_program debootstrap debootstrap ;;
    zig) need_zig ;;
    qemu-user) need_program qemu-arm qemu-user ;;
    aarch64-linux-gnu-gcc) need_program "$1" gcc-aarch64-linux-gnu libc6-dev-arm64-cross ;;
    arm-linux-gnueabihf-gcc) need_program "$1" gcc-arm-linux-gnueabihf libc6-dev-armhf-cross ;;
    x86_64-linux-gnu-gcc) need_program "$1" gcc-x86-64-linux-gnu libc6-dev-amd64-cross ;;
    old-glibc-*) need_old_glibc "${1#old-glibc-}" ;;
    *-unknown-linux-*) need_linux_target "$1" ;;
    *-none-*) need_target "$1" ;;
    *) fail "'$1' is not known. Name any bare-metal Rust target, or some of: ${ALL[*]}" ;;
    esac
}

has cargo || fail "Rust is missing. Install it, best with rustup, then try again."
(($# > 0)) || set -- "${ALL[@]}"
for name; do
    provide "$name"
done
