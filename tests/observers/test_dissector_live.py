"""The dissector on a capture of real brokers and clients, against what they have published and subscribed."""

import base64
import contextlib
import json
import os
import pty
import select
import socket
import ssl
import threading
import tty
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
from capture import CLIENT, Script, dissect, from_port, marks, shown, tshark, within
from lab import REBECA, Lab, eventually

# The hub's ports. Only the first is one that the dissector knows.
MAIN, DATAGRAMS, SEALED, LINE, GUARDED, RING, END = range(7322, 7329)

CONFIG = f"""
name = 'hub'
store = 'store'
advertising = true
refresh = '200ms'
listen = ['tcp://127.0.0.1:{MAIN}', 'udp://127.0.0.1:{DATAGRAMS}?mtu=100', 'udp://127.0.0.1:{SEALED}?psk']
[[scope]]
path = 'lab'
selector = 'badge > 0'
in = "kind = 'order'"
attributes = {{ site = 'north' }}
attach = ['site']
map_out = [{{ set = {{ checked = true }} }}, {{ rename = {{ a = 'b' }} }}, {{ remove = ['c'] }}]
"""
ROLES = "[[role]]\nname = 'r'\npublish = 'n = 0'\n[[identity]]\nname = 'ann'\nrole = 'r'\ntoken_file = 'token'"
TOKEN = "sesame-sesame-sesame"

# Each is spelled as the dissector and `rebeca status` spell it.
FILTERS = [
    "temp > 30.5 AND (room = 'it''s' OR floor <= -2) AND ok = TRUE",
    "a IN (1, 2.0, 'x') AND b NOT IN (X'00ff') AND c <> 7 AND NOT d < 1",
    "s LIKE 'a%_é' OR s NOT LIKE '100!%%' ESCAPE '!' OR topic MATCHES 'plant/+/#'",
    '"content-type" IS NOT NULL AND pos.lat IS NULL AND "in" >= 9223372036854775807',
    "(a + b) * -c - (d - 1) / 2 > e",
]
TYPED = {"yes": True, "no": False, "least": -(2**63), "x": 0.1, "whole": 10.0, "text": "it's é", "empty": ""}
ROWS = [
    {**TYPED, "bytes": {"$bytes": "AP8="}, "$payload": "hi"},
    {"large": 1, "$payload": "0123456789" * 20_000},
    *({"n": n} for n in range(300)),
]
# Their 70 shapes are more than a link keeps, so it forgets them on the way.
READINGS = [TYPED, TYPED, *({f"n{n // 3}": n, "odd": n % 2 == 1, "$payload": "p" * (1 + n % 150)} for n in range(210))]


def carry(terminal, connection):
    """Moves the bytes of a serial line over TCP, as a device server does."""
    with contextlib.suppress(OSError, ValueError):
        while True:
            for source in select.select([terminal, connection.fileno()], [], [])[0]:
                if not (data := os.read(source, 4096)):
                    return
                os.write(connection.fileno() if source == terminal else terminal, data)


def serial_line(stack):
    """The URLs of the two ends of a serial line that runs through the port LINE."""
    server = stack.enter_context(socket.create_server(("127.0.0.1", LINE)))
    urls = []
    for connection in [socket.create_connection(("127.0.0.1", LINE)), server.accept()[0]]:
        terminal, device = pty.openpty()
        tty.setraw(device)
        threading.Thread(target=carry, args=[terminal, stack.enter_context(connection)], daemon=True).start()
        urls.append(f"serial://{os.ttyname(device)}?baud=921600")
    return urls


def converse(lab, stack):
    """Has the traffic happen, and gives what a subscriber got of each publisher."""

    def start(command, url, *arguments):
        return lab.process([REBECA, command, "--connect", url, *arguments], cwd=lab.folder)

    def run(*arguments, status=0):
        assert start(*arguments).wait() == status

    def broker(config, *arguments):
        process = lab.process([REBECA, "run", lab.file(config), *arguments], cwd=lab.folder)
        process.wait_for("listening on")
        return process

    def relayed(url, rows):
        run("pub", url, "--file", lab.file("".join(json.dumps(row) + "\n" for row in rows), ".json"))
        return [json.loads(subscriber.out.take()) for _ in rows]

    main, (near, far) = f"tcp://127.0.0.1:{MAIN}", serial_line(stack)
    (lab.folder / "keys").write_text("valve:" + os.urandom(32).hex())
    (lab.folder / "token").write_text(TOKEN)
    broker(CONFIG, "--psk-file", "keys", "--listen", near)
    subscriber = start("sub", main, "--meta", "TRUE")
    subscriber.wait_for("subscribed")
    got = SimpleNamespace(stream=relayed(main, ROWS), datagrams=relayed(f"udp://127.0.0.1:{DATAGRAMS}", READINGS))
    got.line = relayed(far, READINGS[:20])
    subscriber.stop()

    run("pub", f"udp://127.0.0.1:{SEALED}?psk=valve", "--psk-file", "keys", "secret=1")
    run("sub", main, "--count", "0", "--filters", lab.file("\n".join(FILTERS), ".txt"))
    run("sub", main, "--count", "0", "--key", "room", "--separation", "2s", "thin = 1")
    run("pub", main, "--urgent", "--ttl", "1h", "--strength", "5", "--advertise", "alarm > 0", "alarm=1")
    run("pub", main, "--scope", "lab", "--attr", "badge=7", "inside=1")
    run("pub", main, "--scope", "lab", "--attr", "badge=0", "inside=0", status=2)
    run("sub", main, "--session", "bills", "--max-bytes", "1000000", "--count", "0", "bill > 0")
    run("pub", main, "--reliable", "bill=12")
    run("sub", main, "--session", "bills", "--count", "1")
    run("status", main)

    broker(ROLES, "--listen", f"tcp://127.0.0.1:{GUARDED}")
    run("pub", f"tcp://127.0.0.1:{GUARDED}", "--token-file", "token", "n=1", status=2)
    ring = f"tcp://127.0.0.1:{RING}"
    second = broker("adaptive_tree = true", "--listen", ring, "--connect", main)
    broker("adaptive_tree = true", "--listen", "tcp://127.0.0.1:0", "--connect", main, "--connect", f"{ring}?cost=900")
    second.wait_for("link on standby")
    run("graph", main)
    run("top", main, "--once")
    with socket.create_connection(("127.0.0.1", MAIN)) as astray, pytest.raises(OSError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_socket(astray, server_hostname="hub")
    return got


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("live")) as lab, contextlib.ExitStack() as stack:
        path, ports = lab.folder / "live.pcap", Path("/proc/sys/net/ipv4/ip_local_port_range")
        stack.callback(ports.write_text, ports.read_text())
        ports.write_text(f"{CLIENT} {CLIENT + 999}")

        def is_capturing(word):
            with socket.socket(type=socket.SOCK_DGRAM) as probe:
                probe.sendto(word, ("127.0.0.1", END))
            return path.exists() and word in path.read_bytes()

        dumpcap = lab.process(["dumpcap", "-q", "-P", "-B", "64", "-i", "lo", "-f", f"portrange {MAIN}-{END}", "-w", path])
        eventually(lambda: is_capturing(b"the capture has begun"))
        got = converse(lab, stack)
        eventually(lambda: is_capturing(b"the capture has ended"))
        assert dumpcap.stop() == 0
    got.path, got.options = path, ["-d", f"tcp.port=={LINE},rebeca_serial", "-Y", "rebeca || tls"]
    # A second pass is what Wireshark shows when a packet is clicked.
    got.packets = dissect(path, "-2", *got.options)
    return got


def notifications(packets):
    """In the form of `rebeca sub --meta`."""
    readers = {
        "boolean": lambda it: it.get("show") in ["1", "True"],
        "integer": lambda it: int(it.get("show")),
        "double": lambda it: float(it.get("show")),
        "text": lambda it: it.get("show"),
        "bytes": lambda it: {"$bytes": base64.b64encode(bytes.fromhex(it.get("value"))).decode()},
    }
    for record in within(packets, "rebeca.record"):
        names = ["origin", "incarnation", "lane", "sequence", "time"]
        origin, incarnation, lane, sequence, time = (shown([record], f"notification.{it}")[0] for it in names)
        row = {name.get("show"): readers[value.get("name").split(".")[-1]](value) for name, value in within([record], "rebeca.attribute")}
        for payload in within([record], "rebeca.notification.payload"):
            row["$payload"] = bytes.fromhex(payload.get("value")).decode()
        time = datetime.strptime(time[:-7] + "Z", "%b %d, %Y %H:%M:%S.%f%z").strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        yield row | {"$meta": {"id": f"{origin[2:]}-{int(incarnation):08x}-{lane}-{sequence}", "time": time}}


def assert_same(packets, got, published):
    assert [{**row, "$meta": 0} for row in got] == [{**row, "$meta": 0} for row in published]
    records = [it for it in within(packets, "rebeca.record") if shown([it], "notification.origin")]
    # As JSON, which tells 1 from 1.0 and from true.
    assert list(map(json.dumps, notifications(records)))[: len(got)] == list(map(json.dumps, got))


def test_a_streams_notifications_are_those_that_were_published(live):
    packets = from_port(live.packets, MAIN, "dstport")
    assert_same(packets, live.stream, ROWS)
    assert within(packets, "tcp.segments") and max(len(shown([it], "record")) for it in packets) > 100


def test_so_are_those_in_datagrams_and_on_a_serial_line_with_their_aliases(live):
    packets = from_port(live.packets, DATAGRAMS, "dstport")
    assert_same(packets, live.datagrams, READINGS)
    assert shown(packets, "message").count("Short") > 100 and set(shown(packets, "packet.checked")) <= {"1", "True"}
    assert_same(from_port(live.packets, LINE), live.line, READINGS[:20])


def test_filters_read_as_they_were_written(live):
    assert set(FILTERS) <= set(shown(live.packets, "subscribe.filter"))


def test_the_other_messages_have_what_the_commands_were_given(live):
    for name, value in {
        "hello.name": "hub", "filter.separation.microseconds": "2000000", "filter.separation.key": "room",
        "qos.time_to_live": "3600000000", "qos.strength": "5", "filter": "alarm > 0", "request.path": "lab",
        "attribute": "badge = 7", "definition.selector": "badge > 0", "definition.in": "kind = 'order'",
        "definition.attach": "site", "step.rename.to": "b", "refusal.scope": "lab", "terms.name": "bills",
        "terms.filter": "bill > 0", "terms.max_bytes": "1000000", "kept.safe": "1", "keyed.name": "valve",
        "token.length": str(len(TOKEN)), "denied.count": "1", "tree.terms.cost": "900",
        "page.name": "hub", "page.path": "lab",
    }.items():  # fmt: skip
        assert value in shown(live.packets, name), name
    assert set(shown(within(live.packets, "rebeca.definition.leaving"), "step.remove.name")) == {"c"}
    parcels = [it for it in within(live.packets, "rebeca.record") if shown([it], "parcel.to")]
    assert "bill = 12" in shown(parcels, "attribute") and shown(from_port(live.packets, SEALED, "dstport"), "sealed")
    assert within(live.packets, "tls.handshake")


def test_nothing_that_a_broker_sends_is_marked(live):
    for packet in live.packets:
        # A packet of a lossy link may have been sent again.
        assert marks([packet]) <= {"skipped"}, [it.get("showname") for it in packet.iter() if "rebeca" in it.get("name", "")]


def test_display_filters_pick_by_attribute_and_by_filter_in_one_pass(live):
    wanted = """rebeca.attribute == "alarm = 1" || (rebeca.message == "Subscribe" && rebeca.filter contains "thin")"""
    lines = tshark(live.path, "-Y", f"tcp.dstport == {MAIN} && ({wanted})", "-T", "fields", "-e", "_ws.col.Info").splitlines()
    assert len(lines) == 2 and "Subscribe (TRUE AND thin = 1)" in lines[0] and "Urgent Notification (alarm = 1)" in lines[1]


def test_datagrams_that_are_lost_doubled_or_damaged_are_marked(live, tmp_path):
    packets = from_port(live.packets, DATAGRAMS) + from_port(live.packets, DATAGRAMS, "dstport")
    packets.sort(key=lambda it: int(within([it], "frame.number")[0].get("show")))
    script = Script()
    for client, change in enumerate(["double", "damage", "lose", "no calls"], CLIENT):
        for position, packet in enumerate(packets):
            ports = (MAIN, client) if from_port([packet], DATAGRAMS) else (client, MAIN)
            data = bytes.fromhex(within([packet], "udp.payload")[0].get("value"))
            is_chosen = ports[0] == client and len(data) > 50 and position > 60
            for copy in {
                "double": [data] * 2,
                "damage": [data[:9] + b"?!" + data[11:]] * is_chosen + [data],
                "lose": [] if is_chosen and position < 80 else [data],
                "no calls": [] if shown([packet], "call.nonce") else [data],
            }[change]:
                script.udp(*ports, copy)
    changed = dissect(script.save(tmp_path / "changed.pcap"))
    doubled, damaged, lossy, late = (from_port(changed, client) for client in range(CLIENT, CLIENT + 4))
    for packets in doubled, damaged, late:
        assert_same(packets, live.datagrams, READINGS)
    assert marks(doubled) == {"skipped"} and marks(damaged) - {"skipped"} == {"damaged"}
    assert set(shown(late, "packet.checked")) <= {"0", "False"}
    assert "uncaptured" in marks(from_port(changed, CLIENT + 2, "dstport")) and "malformed" not in marks(lossy)
    snapped = dissect(script.save(tmp_path / "snapped.pcap", snap=70))
    assert marks(from_port(snapped, CLIENT)) - {"skipped"} == {"uncaptured"}
