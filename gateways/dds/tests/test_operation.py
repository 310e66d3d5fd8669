"""Outages, crashes, loops, scopes and the file."""

import re
import subprocess
from pathlib import Path

import pytest
from cyclone import configured
from lab import GATEWAY_DIR, eventually

INBOUND = "[[inbound]]\ntopic = 'readings'\n"
OUTBOUND = "[[outbound]]\ntopic = 'readings'\n"
RELIABLE = "reliable = true\nwindow = 50\n"
COUNT = 1500
# So that the others soon notice that it was killed.
SHORT_LEASE = configured("<Discovery><LeaseDuration>2s</LeaseDuration></Discovery>")


def rows(count, first=0, **more):
    return [{"sensor": f"s{n % 3}", "n": n, "room": "", "temp": 31, **more} for n in range(first, first + count)]


def expect_all(receiver, numbers):
    """Each number has to come, and for the first time in its order."""
    for expected in numbers:
        while (number := receiver.next().get("n", -1)) < expected:
            pass
        assert number == expected


def crash(process):
    process.kill()
    process.start()


def test_it_starts_alone_and_rides_out_restarts_of_both_sides(lab, gateway, writer, reader):
    broker = lab.broker(start=False)
    running = gateway(f"{INBOUND}[[outbound]]\ntopic = 'out'\nfilter = 'way = 1'", broker=broker, waits=False)
    running.wait_health({"peer_up": True, "linked": False})
    for n in range(2):
        source, taker = writer(), reader(topic="out")
        broker.start()
        running.wait_ready()
        subscriber = broker.subscribe("sensor = 'in' AND dds.disposed IS NULL")
        source.matched().do(f"write in {n} 0")
        assert subscriber.next()["n"] == n
        taker.matched()
        broker.publish(rows(1, n, way=1))
        assert taker.next()["n"] == n
        subscriber.kill()
        broker.kill()
        source.close()
        taker.close()
    assert running.stop() == 0


def test_it_waits_for_its_network_interface(lab, gateway):
    def interface(name):
        general = f"<General><Interfaces><NetworkInterface name='{name}'/></Interfaces></General>"
        return f"<CycloneDDS><Domain>{general}</Domain></CycloneDDS>"

    path = lab.file(interface("missing0"), ".xml")
    running = gateway(f"[dds]\ndomain = 7\nconfig = '{path.name}'\n{INBOUND}", waits=False)
    running.wait_for("Cyclone DDS: missing0")
    running.wait_for("peer down: cannot join the domain")
    path.write_text(interface("lo"))
    running.wait_ready()


def test_a_plain_route_counts_what_finds_no_reader(gateway, broker):
    running = gateway(OUTBOUND + "filter = 'n >= 0'")
    broker.publish([*rows(200), {"order": 7, "dds.disposed": True}])
    running.wait_health({"outbound.dropped": 200, "outbound.filtered": 1, "healthy": True})
    assert len(running.log.all) < 100


def test_a_writer_is_held_back_while_rebeca_is_away_and_nothing_is_lost(gateway, broker, writer):
    gateway(INBOUND + "reliable = true\nwindow = 10")
    session = broker.subscribe("--session", "s", "n >= 0")
    source = writer().matched().do("write a 0 0")
    assert session.next()["n"] == 0
    broker.kill()
    assert not source.do("write a 1 0 40", "dispose a", "write a 41 0 10").is_acknowledged(0.5)
    broker.start()
    expect_all(session, range(1, 41))
    assert session.next()["dds.disposed"]
    expect_all(session, range(41, 51))
    assert source.is_acknowledged()


def test_with_a_window_of_one_no_sample_is_acknowledged_before_it_is_safe(gateway, broker, writer):
    running = gateway(INBOUND + "reliable = true\nwindow = 1")
    session = broker.subscribe("--session", "s", "n >= 0")
    source = writer().matched()
    assert source.do("write a 0 0").is_acknowledged()
    with broker.frozen():
        source.do("write a 1 0")
        running.wait_health({"inbound.forwarded": 2})
        assert not source.is_acknowledged(0.5)
    assert source.is_acknowledged()
    expect_all(session, range(2))


def test_inbound_loses_nothing_of_a_durable_writer_when_the_gateway_is_killed(gateway, broker, writer):
    running = gateway(INBOUND + RELIABLE, **SHORT_LEASE)
    session = broker.subscribe("--session", "s", "n >= 0")
    writer(f"durable={COUNT}").matched().do(f"write a 0 0 {COUNT}")
    expect_all(session, range(20))
    crash(running)
    expect_all(session, range(20, COUNT))


@pytest.mark.parametrize("victim", ["gateway", "broker"])
def test_outbound_loses_nothing_in_a_crash(gateway, broker, reader, victim):
    running = gateway(OUTBOUND + RELIABLE + "filter = 'n >= 0'")
    broker.publish(rows(COUNT), "--reliable")
    taker = reader()
    expect_all(taker, range(20))
    crash(running if victim == "gateway" else broker)
    expect_all(taker, range(20, COUNT))


def test_what_a_killed_reader_has_not_acknowledged_goes_to_the_next(gateway, broker, reader):
    running = gateway(OUTBOUND + RELIABLE + "filter = 'n >= 0'")
    taker = reader(**SHORT_LEASE)
    broker.publish(rows(1), "--reliable")
    running.wait_health({"outbound.forwarded": 1})
    taker.kill()
    broker.publish(rows(100, 1), "--reliable")
    taker = reader()
    seen = set()
    while not seen >= set(range(1, 101)):
        seen.add(taker.next().get("n"))


def test_the_session_is_not_acknowledged_before_the_reader_has_the_sample(gateway, broker, reader):
    running = gateway(OUTBOUND + RELIABLE + "filter = 'n >= 0'", top="dead_letter = 'dead'")
    dead = broker.subscribe("type = 'dead'")
    taker = reader()
    running.wait_for("readers of readings: 1")
    with taker.frozen():
        broker.publish([*rows(3), {"n": 3}], "--reliable")
        assert "missing" in dead.next()["cause"]
        running.kill()
    assert broker.subscribe("--session", "rebeca-dds/outbound-1").take(3) == rows(3)


def test_two_gateways_neither_echo_nor_count_as_each_others_readers(gateway, broker, writer, reader):
    both = [gateway(INBOUND + OUTBOUND + RELIABLE + "filter = 'n >= 0'", top=f"name = '{name}'") for name in "ab"]
    subscriber = broker.subscribe("n >= 0")
    source = writer().matched(2)
    broker.publish(rows(1), "--reliable")
    taker = reader().matched(3)
    source.matched(3).do("write a 1 0")
    for running in both:
        running.wait_health({"outbound.forwarded": 1, "inbound.forwarded": 1, "outbound.looped": 2})
    assert sorted(row["n"] for row in subscriber.take(3)) == [0, 1, 1]
    assert sorted(row["n"] for row in taker.take(3)) == [0, 0, 1]
    broker.publish(rows(1, 2), "--reliable")
    assert [row["n"] for row in [subscriber.next(), *taker.take(2)]] == [2, 2, 2]
    for running in both:
        running.wait_health({"inbound.forwarded": 1})
        eventually(lambda running=running: running.health()["inbound.looped"] >= 1)


def test_another_site_learns_where_a_sample_has_been(lab, gateway, broker, writer):
    other = lab.broker()
    gateway(INBOUND, top="site = 'south'", broker=other)
    writer().matched()
    gateway(OUTBOUND + "filter = 'n >= 0'", top="site = 'north'").wait_for("readers of readings: 1")
    subscriber = other.subscribe("n >= 0")
    broker.publish(rows(1))
    assert subscriber.next()["gateway.via"] == "north,dds"

    def names():
        broker.publish(rows(1, **{"gateway.via": "mqtt"}))
        return subscriber.next()["gateway.via"]

    eventually(lambda: names() == "north,mqtt,dds")


def test_the_interface_of_its_scope_decides_what_crosses(lab, gateway, writer, reader):
    broker = lab.broker("[[scope]]\npath = 'edge'\nselector = 'TRUE'\nin = 'n > 0'\nout = 'temp > 30'")
    gateway(INBOUND + "[[outbound]]\ntopic = 'out'", rebeca="scopes = 'edge'", broker=broker)
    subscriber, taker = broker.subscribe("sensor = 'in'"), reader(topic="out").matched()
    broker.publish(rows(2))
    assert taker.next()["n"] == 1
    writer().matched().do("write in 1 20", "write in 2 31", "dispose in")
    assert [(row["n"], "dds.disposed" in row) for row in subscriber.take(2)] == [(2, False), (2, True)]


def check(lab, config):
    arguments = [GATEWAY_DIR / "rebeca-dds", "--check", lab.file(config)]
    return subprocess.run(arguments, capture_output=True, text=True, check=False, timeout=60)


@pytest.mark.parametrize(
    ("config", "error"),
    [
        ("[[inbound]]", "`inbound.topic` is missing"),
        ("[[inbound]]\ntopic = 'a b'", "2:9: inbound.topic: a topic has"),
        ("dds.domain = 233\n" + INBOUND, "232"),
        ("dds.config = 'missing.xml'\n" + INBOUND, "dds.config"),
        (INBOUND + "partition = 'a'", "did you mean `partitions`?"),
        (INBOUND + "depth = 2", "needs a `history`"),
        (INBOUND + "filter = 'temp > %0'", "inbound.filter"),
        (OUTBOUND + "depth = 2", "transient_local"),
        (OUTBOUND + "reliable = true\nreliability = 'best_effort'", "cannot be best effort"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(lab, config, error):
    result = check(lab, config)
    assert result.returncode == 2
    assert error in result.stderr


def test_the_files_in_the_docs_are_valid(lab):
    page = (Path(__file__).parents[3] / "docs/reference/gateway-dds.md").read_text()
    results = [check(lab, config) for config in re.findall(r"```toml\n(.*?)```", page, re.DOTALL)]
    assert [(result.returncode, result.stderr) for result in results] == [(0, "")] * 3
