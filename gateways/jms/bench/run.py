"""Compares rebeca-jms, each way, with ActiveMQ's own client at both ends of the same server.

Each takes a million messages of three properties and 64 bytes over a topic, for a receiver that selects
`n >= 0`. The first round warms up.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time

from activemq import ActiveMq, java_client
from lab import REBECA, Lab, free_port

ROUNDS = 5
COUNT = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
PATIENCE = 600


class Bench:
    def __init__(self, lab):
        self.lab = lab
        self.server = ActiveMq(lab, "persistent=false", java_options=[]).start()
        row = {"room": "lab", "temp": 21.5, "$payload": "x" * 64}
        self.rows = lab.file("".join(json.dumps({"n": n, **row}) + "\n" for n in range(COUNT)), ".json")

    def client(self, role, topic):
        arguments = java_client("Load", role, self.server.url, topic, COUNT, java_options=["-XX:+UseSerialGC"])
        client = self.lab.process(arguments, stdin=subprocess.PIPE)
        client.out.wait_for("ready")
        return client

    def gateway(self, route):
        """It listens, so that no other broker shares the processors."""
        url = f"tcp://127.0.0.1:{free_port()}"
        patient = self.lab.file("patience = 'forever'")
        config = f"[rebeca]\nlisten = '{url}'\nconfig = '{patient}'\n[jms]\nurl = '{self.server.url}'\n{route}"
        gateway = self.lab.gateway("jms", config)
        return gateway.wait_ready(), url

    @staticmethod
    def order(producer):
        producer.child.stdin.write(b"\n")
        producer.child.stdin.flush()

    # Each of these yields the processes under test, and then once after each round.

    def native(self):
        producer, consumer = self.client("produce", "native"), self.client("consume", "native")
        while True:
            yield {"ActiveMQ's producer": producer, "ActiveMQ's consumer": consumer}
            self.order(producer)
            consumer.out.wait_for("round", PATIENCE)

    def outbound(self):
        consumer = self.client("consume", "out")
        gateway, url = self.gateway("[[outbound]]\ntopic = 'out'")
        while True:
            yield {"rebeca-jms, outbound": gateway}
            self.lab.process([REBECA, "pub", "--connect", url, "--file", self.rows])
            consumer.out.wait_for("round", PATIENCE)

    def inbound(self):
        producer = self.client("produce", "in")
        gateway, url = self.gateway("[[inbound]]\ntopic = 'in'")
        subscribe = f'exec "$0" sub --connect {url} "n >= 0" > >(grep --line-buffered -F "$1")'
        subscriber = self.lab.process(["bash", "-c", subscribe, REBECA, f'"n":{COUNT - 1},'])
        subscriber.wait_for("subscribed")
        gateway.wait_for("selecting n")
        while True:
            yield {"rebeca-jms, inbound": gateway}
            self.order(producer)
            subscriber.out.take("the end of a round", PATIENCE)


def measure(run, processes):
    """One round: messages a second, and each process's microseconds of CPU a message and resident MB."""
    started, before = time.monotonic(), [process.cpu_seconds() for process in processes.values()]
    next(run)
    rate = COUNT / (time.monotonic() - started)
    return {
        name: (rate, (process.cpu_seconds() - cpu) / COUNT * 1e6, process.resident_bytes() / 1e6)
        for (name, process), cpu in zip(processes.items(), before)
    }


def main():
    with tempfile.TemporaryDirectory() as folder, Lab(folder, prints_logs=False) as lab:
        bench = Bench(lab)
        runs = [(run, next(run)) for run in [bench.native(), bench.outbound(), bench.inbound()]]
        rounds = [{name: figures for run in runs for name, figures in measure(*run).items()} for _ in range(ROUNDS)]
    print("| | Messages/s | Of native | Its CPU per message | Resident MB after each round |\n|---|--:|--:|--:|---|")
    native = None
    for name in rounds[0]:
        rate, cpu = (statistics.median(each[name][at] for each in rounds[1:]) for at in range(2))
        native = native or rate
        memory = " ".join(f"{each[name][2]:.0f}" for each in rounds)
        print(f"| {name} | {rate:,.0f} | {rate / native:.0%} | {cpu:.1f} µs | {memory} |")


if __name__ == "__main__":
    main()
