"""Makes captures, and has tshark dissect them."""

import struct
import subprocess
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[2]
# From here on, no other dissector claims a thousand ports.
CLIENT = 62_000
MARKS = ["malformed", "unknown", "ignorable", "uncaptured", "damaged", "skipped"]


@cache
def dissector():
    """The text of the file that is installed."""
    return subprocess.check_output([ROOT / "tools/wireshark/join.sh"], text=True)


def plain_tshark(path, *options):
    """Its home is the capture's folder, so no profile or plugin of the user's takes part."""
    environment = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(path.parent), "TZ": "UTC"}
    command = ["tshark", "-n", "-r", path, *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False, env=environment)
    assert done.returncode == 0 and "Lua" not in done.stderr, done.stderr
    return done.stdout


def tshark(path, *options):
    script = path.with_name("rebeca.lua")
    script.write_text(dissector())
    return plain_tshark(path, "-X", f"lua_script:{script}", *options)


def dissect(path, *options):
    """The packets, as elements of PDML."""
    packets = list(ElementTree.fromstring(tshark(path, "-T", "pdml", *options)))
    failures = [it.get("showname") for it in within(packets, "_ws.lua.error")]
    assert not failures, failures[0]
    return packets


def within(elements, name):
    return [it for element in elements for it in element.iter() if it.get("name") == name]


def shown(elements, name):
    """The values of a field, as a display filter would spell them."""
    return [it.get("show") for it in within(elements, f"rebeca.{name}")]


def marks(elements):
    return {mark for mark in MARKS if within(elements, f"rebeca.{mark}")}


def from_port(packets, port, end="srcport"):
    """The packets from a port, or for "dstport" to it."""
    paths = [f"proto/field[@name='{kind}.{end}'][@show='{port}']" for kind in ["tcp", "udp"]]
    return [packet for packet in packets if any(packet.find(path) is not None for path in paths)]


class Script:
    """A capture of packets that were never sent, between the port 7322 and others."""

    def __init__(self):
        self.packets = []
        self._sent = {}

    def _add(self, protocol, content):
        header = struct.pack(">BxHxxxxBBxx4s4s", 0x45, 20 + len(content), 64, protocol, *[b"\x7f\0\0\1"] * 2)
        self.packets.append(header + content)

    def tcp(self, source, target, data, segment=1 << 15):
        for start in range(0, len(data), segment):
            part, sequence = data[start : start + segment], self._sent.get((source, target), 1)
            numbers = sequence, self._sent.get((target, source), 1)
            self._add(6, struct.pack(">HHIIBBHxxxx", source, target, *numbers, 0x50, 0x18, 0xFFFF) + part)
            self._sent[source, target] = sequence + len(part)

    def udp(self, source, target, data):
        self._add(17, struct.pack(">HHHxx", source, target, 8 + len(data)) + data)

    def save(self, path, snap=1 << 16):
        raw_ip = 101
        cut = [(it[:snap], len(it)) for it in self.packets]
        records = (struct.pack("<IIII", second, 0, len(it), whole) + it for second, (it, whole) in enumerate(cut))
        path.write_bytes(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 1 << 16, raw_ip) + b"".join(records))
        return path
