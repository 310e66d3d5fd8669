#!/usr/bin/env bash
# Runs a command in a network namespace that has only loopback, with Cyclone DDS set up for that.
set -euo pipefail

# shellcheck source=gateways/dds/tests/loopback.sh
source "$(dirname "${BASH_SOURCE[0]}")/loopback.sh"

namespaces=(--net)
((EUID == 0)) || namespaces+=(--map-root-user)
# shellcheck disable=SC2016
exec unshare "${namespaces[@]}" sh -ec '
    PATH=$PATH:/usr/sbin:/sbin ip link set lo up
    ISOLATED_NETWORK=$(readlink /proc/self/ns/net) exec "$@"' isolate "$@"
