#!/usr/bin/env bash
# Makes a minimal Debian with only Rust, a C compiler and make, and runs `make GOAL` there for each goal,
# in a clone of the last commit. It needs root.
#
#     debian.sh FOLDER GOAL...
#
# The mirror, the release and the way to the registries are this machine's, unless MIRROR and SUITE are set.
# With KEEP=1, a system that is there already is used again.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

((EUID == 0)) || { echo "debian.sh: debootstrap needs root." >&2 && exit 1; }
# Every mount and every process is in namespaces that end with the script, however it ends.
(($$ == 1)) || exec unshare --mount --pid --kill-child --mount-proc "$0" "$@"

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
root=$(realpath --canonicalize-missing "$1")/root

# inside COMMAND: runs a line of bash there. After a mere chroot, tests could not make user namespaces.
inside() {
    local settings
    mapfile -t settings < <(env | grep -iE '^((https?|no)_proxy|CARGO_(PROFILE|REGISTRIES|HTTP|NET)_\w+|RUSTUP_DIST_SERVER|PIP_(INDEX_URL|CERT))=')
    # shellcheck disable=SC2016
    unshare --mount bash -ec 'mount --bind "$0" "$0"; cd "$0"
        mount --rbind /dev dev; mount --rbind /sys sys; mount -t proc proc proc
        pivot_root . mnt; hash -r; umount --lazy /mnt; exec "$@"' "$root" \
        /usr/bin/env -i HOME=/root PATH=/root/.cargo/bin:/usr/sbin:/usr/bin "${settings[@]}" bash -ec "$1" </dev/null
}

# copy FILE [PATH THERE], if this machine has it.
copy() { [[ ! -e $1 ]] || { mkdir -p "$(dirname "$root/${2:-$1}")" && cp -RLT "$1" "$root/${2:-$1}"; }; }

install_debian() {
    local mirror suite
    # shellcheck disable=SC2016
    read -r mirror suite < <(apt-get indextargets --format '$(REPO_URI) $(CODENAME)' 'Label: Debian') || true
    mirror=${MIRROR:-$mirror} suite=${SUITE:-$suite}
    [[ $mirror && $suite ]] || { echo "debian.sh: apt knows no mirror of Debian. Run apt-get update, or set MIRROR and SUITE." >&2 && exit 1; }
    rm -rf --one-file-system "$root"
    mkdir -p "$root"
    debootstrap --variant=minbase "$suite" "$root" "$mirror" >"$root.log" || { tail "$root.log" >&2 && exit 1; }
    apt-config dump | grep -E '^Acquire::(https?::Proxy|Check-)' >"$root/etc/apt/apt.conf.d/50host" || true
    copy /etc/hosts
    copy /etc/pip.conf
    copy /usr/local/share/ca-certificates
    # The network is this machine's, so no package may start a service.
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
    echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/unsafe-io"
    # Neither rustup nor Cargo can fetch anything without the certificates.
    inside 'apt-get -qq update
        DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends gcc libc6-dev make ca-certificates' >>"$root.log"
}

# This machine's toolchain, as rustup first installs it: without further targets.
install_rust() {
    local toolchain
    toolchain=$(rustc --print sysroot)
    mkdir -p "$root/root/.rustup/toolchains"
    tar --create --directory "${toolchain%/*}" --exclude share/doc/rust/html "${toolchain##*/}" |
        tar --extract --directory "$root/root/.rustup/toolchains"
    copy "$(command -v rustup)" root/.cargo/bin/rustup
    copy "${CARGO_HOME:-$HOME/.cargo}/config.toml" root/.cargo/config.toml
    inside "for name in cargo cargo-clippy cargo-fmt rustc rustdoc rustfmt; do ln -s rustup ~/.cargo/bin/\$name; done
        rustup set auto-self-update disable
        rustup default ${toolchain##*/}
        rustup target list --installed | grep -vx $(rustc --print host-tuple) | xargs -r rustup target remove" &>>"$root.log" ||
        { tail "$root.log" >&2 && exit 1; }
}

if [[ ${KEEP:-} && -d $root/root/rebeca ]]; then
    git -C "$root/root/rebeca" fetch --quiet "$checkout" HEAD
    git -C "$root/root/rebeca" reset --quiet --hard FETCH_HEAD
else
    install_debian
    install_rust
    git clone --quiet --no-hardlinks "$checkout" "$root/root/rebeca"
fi

for goal in "${@:2}"; do
    echo "== On a fresh Debian: make $goal"
    inside "cd ~/rebeca && make $goal"
done
echo "$(($# - 1)) passed, 0 failed"
