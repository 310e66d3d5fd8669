"""A shell in which a page's commands are typed one after another. It has a network of its own, with only
loopback, and its processes end with it."""

import os
import re
import select
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from commands import IN_BACKGROUND, Command, difference
from page import Fault

# A reader waits for these lines before typing on, also where the page does not show them.
READY = {
    r"rebeca run\b(?! --leaf)": "listening on",
    r"rebeca run --leaf\b": "is in force",
    r"rebeca sub\b": "subscribed",
    r"rebeca-(mqtt|nats|dds|jms)\b": ": ready",
    r"mosquitto\b": " running",
}
# They change the machine, or take minutes.
NOT_TO_BE_RUN = re.compile(r"(^|[;&|] *)(\w+=\S* )*(make|cargo|sudo|apt|apt-get|systemctl|ldconfig)\b", re.MULTILINE)
START = """
set -m -o pipefail
ip link set lo up
stop_jobs() { local job; for job in $(jobs -p | tac); do kill -- "-$job"; wait "$job"; done 2>/dev/null; jobs >/dev/null; }
"""


@dataclass
class Output:
    path: Path
    # Whether a page that shows output has to show all of this.
    is_result: bool
    lines_read: int = 0

    def unread(self) -> list[str]:
        text = self.path.read_text(errors="replace") if self.path.exists() else ""
        return text.split("\n")[self.lines_read : -1]


class Terminal:
    def __init__(self, folder: Path, environment: dict[str, str], patience: float):
        self.patience = patience
        self.logs = folder.with_name(folder.name + "-output")
        self.logs.mkdir()
        self.outputs: list[Output] = []
        self.jobs: list[tuple[str, Path]] = []
        user = [] if os.geteuid() == 0 else ["--map-root-user"]
        self.shell = subprocess.Popen(
            ["unshare", *user, "--net", "--pid", "--fork", "--kill-child", "bash", "--norc"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            cwd=folder, env=environment, text=True, start_new_session=True,
        )  # fmt: skip
        self.ask(START)

    def close(self) -> None:
        self.shell.kill()
        self.shell.communicate()

    def ask(self, script: str) -> int:
        """The exit status of its last command."""
        assert self.shell.stdin and self.shell.stdout
        self.shell.stdin.write(f'{script}\necho "status $?"\n')
        self.shell.stdin.flush()
        said = ""
        while not (status := re.search(r"status (\d+)\n", said)):
            if not select.select([self.shell.stdout], [], [], 30 + self.patience)[0]:
                raise Fault("it does not end")
            chunk = os.read(self.shell.stdout.fileno(), 4096)
            if not chunk:
                raise Fault(f"the shell has ended: {said}")
            said += chunk.decode(errors="replace")
        return int(status[1])

    def output(self, is_result: bool) -> Output:
        self.outputs.append(Output(self.logs / str(len(self.outputs)), is_result))
        return self.outputs[-1]

    def type(self, command: Command, numbers_vary: bool) -> None:
        if NOT_TO_BE_RUN.search(command.text):
            raise Fault(f"`{command.text}` is too heavy for this test: say what it is `tested by`")
        # What was logged before a command was typed is not its output.
        for output in self.outputs:
            output.lines_read += 0 if output.is_result else len(output.unread())
        try:
            if IN_BACKGROUND.search(command.text):
                self.start(command)
            else:
                self.finish(command)
            if command.shown is not None:
                self.compare(command.shown, numbers_vary)
            self.check_jobs()
        except Fault as fault:
            unread = [line for output in self.outputs for line in output.unread()]
            for output in self.outputs:
                output.is_result = False
            raise Fault("\n".join([f"$ {command.text}", str(fault), *unread[-40:]])) from None

    def finish(self, command: Command) -> None:
        # They are kept apart, since two threads may write them in either order.
        stdout, stderr = (self.output(is_result=command.shown is not None) for _ in range(2))
        status = self.ask(f"{{ {command.text}\n}} >'{stdout.path}' 2>'{stderr.path}' </dev/null")
        # A page that shows an error need not state the status too.
        if status != (command.status() or 0) and not (command.shown and command.status() is None):
            raise Fault(f"it exits with {status}")

    def start(self, command: Command) -> None:
        results, log = self.output(is_result=command.shown is not None), self.output(is_result=False)
        text, failure = IN_BACKGROUND.sub("", command.text), log.path.with_suffix(".failed")
        # The trap keeps the job's shell there until its command has ended.
        script = f"trap 'is_stopped=1' TERM; {{ {text}\n}} || [[ $is_stopped ]] || touch '{failure}'"
        self.ask(f"{{ {script}; }} >'{results.path}' 2>'{log.path}' </dev/null &")
        self.jobs.append((text, failure))
        for program, line in READY.items():
            if re.search(rf"(^|\|\s*){program}", text):
                self.wait_until(lambda line=line: None if line in "\n".join(log.unread()) else f"it never says `{line}`")

    def check_jobs(self) -> None:
        for text, failure in self.jobs:
            if failure.exists():
                raise Fault(f"the job `{text.strip()}` has failed")

    def compare(self, shown: list[str], numbers_vary: bool) -> None:
        def attempt() -> str | None:
            unread = [(output, output.unread()) for output in self.outputs]
            counts = [len(lines) for _, lines in unread]
            results = [lines for output, lines in reversed(unread) if output.is_result]
            logs = [lines for output, lines in reversed(unread) if not output.is_result]
            if problem := difference(shown, results, logs, numbers_vary):
                return problem
            for (output, rest), count in zip(unread, counts):
                output.lines_read += count if output.is_result else count - len(rest)
            return None

        self.wait_until(attempt)

    def wait_until(self, attempt) -> None:
        """Until `attempt` names no more problem. Only a job can change anything."""
        deadline = time.monotonic() + (self.patience if self.jobs else 0)
        while problem := attempt():
            self.check_jobs()
            if time.monotonic() > deadline:
                raise Fault(problem)
            time.sleep(0.03)

    def end(self) -> None:
        """No job may have printed a result that the page leaves out."""
        self.check_jobs()
        self.ask("stop_jobs")
        self.jobs = []
        self.compare([], numbers_vary=False)
