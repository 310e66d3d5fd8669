"""Runs real programs for the gateways' tests and benchmarks: Rebeca's brokers, gateways and peers."""

import atexit
import contextlib
import itertools
import json
import os
import random
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

# Only a failing test waits this long.
PATIENCE = int(os.environ.get("LAB_PATIENCE", "60"))
REBECA = os.environ["REBECA"]
GATEWAY_DIR = Path(os.environ["GATEWAY_DIR"])


def free_port():
    """A port on loopback that stays free while its server restarts.

    It lies below those that the kernel gives to clients, and a socket of its name keeps other suites off it.
    """
    while True:
        port = random.SystemRandom().randrange(10000, 32000)
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0rebeca-test-port-{port}")
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
        else:
            atexit.register(claim.close)
            return port


def eventually(condition, timeout=PATIENCE):
    """The first true value of a condition that no event announces."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition has not come true"
        time.sleep(0.01)
    return value


class Lines:
    """The lines of a stream as they come."""

    def __init__(self, stream):
        self.all = []
        self._next = 0
        self._has_ended = False
        self._changed = threading.Condition()
        self.reader = threading.Thread(target=self._read, args=[stream], daemon=True)
        self.reader.start()

    def _read(self, stream):
        with stream:
            for line in stream:
                with self._changed:
                    self.all.append(line.decode(errors="backslashreplace").removesuffix("\n"))
                    self._changed.notify_all()
        with self._changed:
            self._has_ended = True
            self._changed.notify_all()

    def take(self, what="another line", timeout=PATIENCE):
        """The next line that no call has taken or passed."""
        with self._changed:
            self._changed.wait_for(lambda: self._next < len(self.all) or self._has_ended, timeout)
            assert self._next < len(self.all), f"waited in vain for {what}, after {self.all[-5:]}"
            self._next += 1
            return self.all[self._next - 1]

    def wait_for(self, text, timeout=PATIENCE):
        """The next such line that contains the text."""
        deadline = time.monotonic() + timeout
        while text not in (line := self.take(repr(text), max(0, deadline - time.monotonic()))):
            pass
        return line


class Process:
    """A program that can be started again. `out` and `log` are the stdout and stderr of its present run."""

    def __init__(self, arguments, **options):
        self.arguments = [str(argument) for argument in arguments]
        self._options = {"stdin": subprocess.DEVNULL, **options}
        self._logs = []

    def start(self):
        self.child = subprocess.Popen(self.arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **self._options)
        self.out, self.log = Lines(self.child.stdout), Lines(self.child.stderr)
        self._logs.append(self.log)
        return self

    def wait_for(self, text, timeout=PATIENCE):
        """Waits for a line of stderr, after the one that was last waited for."""
        return self.log.wait_for(text, timeout)

    def wait(self, timeout=PATIENCE):
        """Its exit status, once its output is complete."""
        status = self.child.wait(timeout)
        self.out.reader.join(1)
        self.log.reader.join(1)
        return status

    def stop(self):
        self.child.terminate()
        return self.wait()

    def kill(self):
        self.child.kill()
        self.wait()

    @contextlib.contextmanager
    def frozen(self):
        self.child.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.child.send_signal(signal.SIGCONT)

    def resident_bytes(self):
        return int(Path(f"/proc/{self.child.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.child.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def has_run(self):
        return bool(self._logs)

    def end(self):
        """Kills it, and gives the last of what each run has logged."""
        if self.has_run():
            self.kill()
            if self.child.stdin:
                with contextlib.suppress(BrokenPipeError):
                    self.child.stdin.close()
        return [line for log in self._logs for line in [f"--- {' '.join(self.arguments)}", *log.all[-40:]]]


class Subscriber(Process):
    """`rebeca sub`."""

    def next(self):
        return json.loads(self.out.take("a notification"))

    def take(self, count):
        return [self.next() for _ in range(count)]


class Broker(Process):
    """`rebeca run`."""

    def __init__(self, lab, config, store):
        self._lab = lab
        self.port = free_port()
        self.url = f"tcp://127.0.0.1:{self.port}"
        stored = f"store = 'store-{self.port}'\n" if store else ""
        super().__init__([REBECA, "run", lab.file(stored + config), "--listen", self.url])

    def start(self):
        super().start().wait_for("listening on")
        return self

    def publish(self, rows, *options):
        """Publishes dictionaries, with options such as "--reliable"."""
        assert self.start_publishing(rows, *options).wait() == 0

    def start_publishing(self, rows, *options):
        path = self._lab.file("".join(json.dumps(row) + "\n" for row in rows), ".json")
        return self._lab.process([REBECA, "pub", "--connect", self.url, "--file", path, *options])

    def subscribe(self, *arguments):
        """A subscriber whose filter is in force. The arguments are those of `rebeca sub`."""
        subscriber = self._lab.add(Subscriber([REBECA, "sub", "--connect", self.url, *arguments])).start()
        subscriber.wait_for("subscribed")
        return subscriber

    def command(self, name, *arguments):
        """The stdout of another command, which has to succeed."""
        process = self._lab.process([REBECA, name, "--connect", self.url, *arguments])
        assert process.wait() == 0
        return "\n".join(process.out.all)


class Gateway(Process):
    """`rebeca-NAME`, with a health file."""

    def __init__(self, lab, name, config, **options):
        self.health_file = lab.file("", ".json")
        self.config = lab.file(f"health_file = '{self.health_file}'\nhealth_interval = '100ms'\n{config}")
        super().__init__([GATEWAY_DIR / f"rebeca-{name}", self.config], **options)

    def wait_ready(self):
        """Waits until both sides are up, and its subscriptions are in force."""
        self.wait_for("info: ready")
        return self

    def health(self):
        return json.loads(self.health_file.read_text() or "{}")

    def wait_health(self, expected):
        """Waits for these values, such as {"inbound.rejected": 1}."""
        with contextlib.suppress(AssertionError):
            eventually(lambda: expected.items() <= self.health().items())
            return
        raise AssertionError(f"expected {expected} in {self.health()}")


class Lab:
    """Owns processes and files. At its end it kills the processes, and prints their logs for a failed test."""

    def __init__(self, folder, prints_logs=True):
        self.folder = Path(folder)
        self._prints_logs = prints_logs
        self._processes = []
        self._numbers = itertools.count(1)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        lines = [line for process in reversed(self._processes) for line in process.end()]
        if self._prints_logs or failure:
            print(*lines, sep="\n")
        crashes = {-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS}
        assert not [it.arguments for it in self._processes if it.has_run() and it.child.returncode in crashes]
        assert not [line for line in lines if "Sanitizer" in line or "runtime error:" in line]

    def file(self, text, suffix=".toml"):
        path = self.folder / f"{next(self._numbers)}{suffix}"
        path.write_text(text, encoding="utf-8")
        return path

    def add(self, process):
        self._processes.append(process)
        return process

    def process(self, arguments, **options):
        """Starts a program, with the options of `subprocess.Popen`."""
        return self.add(Process(arguments, **options)).start()

    def broker(self, config="", store=True, start=True):
        broker = self.add(Broker(self, config, store))
        return broker.start() if start else broker

    def gateway(self, name, config, start=True, **options):
        """`config` is the text of its file. See `Gateway.wait_ready`."""
        gateway = self.add(Gateway(self, name, config, **options))
        return gateway.start() if start else gateway
