"""A real Mosquitto on loopback, and its own command-line clients."""

import json
import subprocess
from pathlib import Path

from lab import Process, eventually, free_port


class Listener(Process):
    """`mosquitto_sub`."""

    def next(self):
        """The next message: its topic, qos, retain, payload and properties."""
        return json.loads(self.out.wait_for('{"tst":'))

    def bodies(self, count):
        return [json.loads(self.next()["payload"]) for _ in range(count)]


class Mosquitto(Process):
    def __init__(self, lab, settings="allow_anonymous true", login=()):
        self._lab = lab
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.options = ["-h", "127.0.0.1", "-p", self.port, "-V", "5", *login]
        # As root it would change to a user who cannot read the folder.
        config = f"user root\nmax_queued_messages 0\nlistener {self.port} 127.0.0.1\n{settings}\n"
        super().__init__(["mosquitto", "-c", lab.file(config, ".conf")])
        lab.add(self)

    def start(self):
        super().start().wait_for("running")
        return self

    def wait_unread_bytes(self):
        """Waits until a client has sent something to the frozen server."""

        def has_unread_bytes():
            sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
            return any(it[1] == f"0100007F:{self.port:04X}" and int(it[4].partition(":")[2], 16) for it in sockets)

        eventually(has_unread_bytes)

    def start_publishing(self, topic, bodies, *options):
        """Publishes each line, or each dictionary as JSON, with QoS 1."""
        lines = "".join((body if isinstance(body, str) else json.dumps(body)) + "\n" for body in bodies)
        with self._lab.file(lines, ".txt").open() as stream:
            return self._lab.process(
                ["mosquitto_pub", *self.options, "-t", topic, "-q", "1", "-l", *options], stdin=stream
            )

    def publish_all(self, topic, bodies, *options):
        assert self.start_publishing(topic, bodies, *options).wait() == 0

    def publish(self, topic, body, *options):
        """Publishes bytes, text or a dictionary, with QoS 1."""
        data = body if isinstance(body, bytes) else (body if isinstance(body, str) else json.dumps(body)).encode()
        command = ["mosquitto_pub", *self.options, "-t", topic, "-q", "1", "-s" if data else "-n", *options]
        subprocess.run([str(word) for word in command], input=data, check=True)

    def listen(self, topic, *options):
        command = ["stdbuf", "-oL", "mosquitto_sub", *self.options, "-t", topic, "-q", "1", "-d", "-F", "%j", *options]
        listener = self._lab.add(Listener(command)).start()
        listener.out.wait_for("Subscribed")
        return listener
