#!/usr/bin/env bash
# Runs a sensor and a monitor at the two ends of three brokers, on loopback, and checks that the
# monitor got what the sensor sent. `make demo` builds what it needs.
#
#     demo.sh REBECA EXAMPLES_DIRECTORY
set -euo pipefail

rebeca=$1
examples=$2
filter="temp > 30 AND station = 'roof'"
any_port=tcp://127.0.0.1:0
# shellcheck source=scripts/background.sh
source "$(dirname "${BASH_SOURCE[0]}")/background.sh"

heading "hello.c publishes to itself through a filter"
"$examples/hello"

heading "Three brokers: sensor -> roof -> hall -> office -> monitor"
start roof "$rebeca" run --name roof --listen $any_port
roof=$(url_of roof)
start hall "$examples/poll_broker" $any_port "$roof"
hall=$(url_of hall)
start office "$rebeca" run --name office --listen $any_port --connect "$hall"
office=$(url_of office)
await hall.err 'link up' 2
printf '%-7s%-24s%s\n' roof "$roof" "rebeca run" hall "$hall" poll_broker.c office "$office" "rebeca run"

heading "monitor.c subscribes at the office: $filter"
start monitor "$examples/monitor" "$filter" "$office"
await monitor.err 'is in force'
echo "The subscription is in force at all three brokers."

heading "sensor.c publishes a simulated year of hourly readings on the roof"
"$examples/sensor" "$roof" | tee "$logs/sensor.out"
read -r published sent quenched < <(tail -n 1 "$logs/sensor.out" | tr -cs '0-9' ' ' && echo)

heading "The monitor prints"
await monitor.out temp= "$sent"
received=$(grep -c temp= "$logs/monitor.out")
head -n 5 "$logs/monitor.out"
echo "... $received in all."
if ((sent == 0 || received != sent)); then
    echo "demo: the sensor sent $sent notifications, and the monitor got $received." >&2
    exit 1
fi

printf '\nThe filter travelled to the source: %d of %d notifications never had to leave the sensor.\n' \
    "$quenched" "$published"
