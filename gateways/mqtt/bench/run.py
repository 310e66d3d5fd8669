"""The MQTT gateway beside libmosquitto alone. SCALE=0.1 makes the runs shorter."""

import os
import subprocess
import tempfile
from pathlib import Path

from lab import GATEWAY_DIR, Lab
from mosquitto import Mosquitto

SCALE = float(os.environ.get("SCALE", "1"))
COUNTS = {0: int(1_000_000 * SCALE), 1: int(100_000 * SCALE)}
# The publisher's and the subscriber's middleware, and the gateway's route.
PATHS = {
    "libmosquitto alone": ("mqtt", "mqtt", ""),
    "inbound": ("mqtt", "rebeca", "[[inbound]]\ntopic = 'plant/{room}'"),
    "outbound": ("rebeca", "mqtt", "[[outbound]]\ntopic = 'plant/{room}'\nfilter = 'n >= 0'"),
}


def measure(lab, path, qos):
    """Messages a second, and what the gateway has cost."""
    source, sink, route = path
    server = Mosquitto(lab, "allow_anonymous true\nmax_inflight_messages 4096").start()
    # Nothing may be dropped, however far the publisher is ahead.
    patient = lab.file("patience = 'forever'")
    broker = lab.broker("patience = 'forever'\nack_timeout = '100ms'")
    gateway = None
    if route:
        config = f"mqtt.url = '{server.url}'\nrebeca = {{ connect = '{broker.url}', config = '{patient}' }}\n"
        gateway = lab.gateway("mqtt", f"{config}{route}\nreliable = {'true' if qos else 'false'}").wait_ready()

    def start(middleware, role):
        port = server.port if middleware == "mqtt" else broker.port
        return lab.process([GATEWAY_DIR / "mqtt-bench", middleware, role, port, COUNTS[qos], qos])

    subscriber = start(sink, "sub")
    subscriber.wait_for("subscribed")
    began = float(start(source, "pub").out.take())
    resident = []
    while True:
        resident += [gateway.resident_bytes() / 2**20] if gateway else []
        try:
            assert subscriber.wait(0.05) == 0
            break
        except subprocess.TimeoutExpired:
            continue
    rate = COUNTS[qos] / (float(subscriber.out.take()) - began)
    if not gateway:
        return rate, " | "
    memory = f"{max(resident[: len(resident) // 4 + 1]):.1f} / {max(resident):.1f}"
    return rate, f"{gateway.cpu_seconds() / COUNTS[qos] * 1e6:.1f} | {memory}"


def children_seconds():
    return os.times().children_user + os.times().children_system


def main():
    print("| QoS | Path | Messages/s | Share | All CPU, µs | Gateway's CPU, µs | Its MiB, first quarter / peak |")
    print("|---|---|---|---|---|---|---|")
    for qos, count in COUNTS.items():
        native = 0.0
        for name, path in PATHS.items():
            before = children_seconds()
            # Not in /tmp, which may be in memory, where a store's syncs cost nothing.
            with tempfile.TemporaryDirectory(dir=GATEWAY_DIR) as folder, Lab(Path(folder), prints_logs=False) as lab:
                rate, cost = measure(lab, path, qos)
            native = native or rate
            cpu = (children_seconds() - before) / count * 1e6
            print(f"| {qos} | {name} | {rate:,.0f} | {rate / native:.0%} | {cpu:.1f} | {cost} |", flush=True)


main()
