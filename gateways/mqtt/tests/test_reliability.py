"""Reliable routes lose nothing, and acknowledge only what the other side has."""

import pytest
from mosquitto import Mosquitto

INBOUND = "[[inbound]]\ntopic = 'in'\nreliable = true\nwindow = 50"
OUTBOUND = "[[outbound]]\nfilter = 'n >= 0'\ntopic = 'out'\nreliable = true\nwindow = 50"
COUNT = 1500


def rows(count, first=0):
    return [{"n": n} for n in range(first, first + count)]


def expect_all(take, count, midway):
    """Each number has to come, and for the first time in its order. `midway` runs after the twentieth."""
    for expected in range(count):
        while (number := take()["n"]) < expected:
            pass
        assert number == expected
        if expected == 20:
            midway()


def crash(process):
    process.kill()
    process.start()


def test_no_puback_is_sent_before_the_notification_is_safe(lab, gateway, broker):
    server = Mosquitto(lab, "allow_anonymous true\nlog_type all").start()
    running = gateway(INBOUND, server=server)
    session = broker.subscribe("--session", "s", "n >= 0")
    with broker.frozen():
        server.publish("in", {"n": 0})
        running.wait_health({"inbound.forwarded": 1})
        server.publish("elsewhere", "so that the server has read all that the gateway has sent")
        running.kill()
        server.wait_for("rebeca-mqtt-inbound-1 closed its connection")
        assert not [line for line in server.log.all if "Received PUBACK" in line]
    running.start()
    server.wait_for("Received PUBACK from rebeca-mqtt-inbound-1")
    assert session.next()["n"] == 0


def test_the_session_is_not_acknowledged_before_the_server_has_the_message(gateway, server, broker):
    running = gateway(OUTBOUND)
    with server.frozen():
        broker.publish(rows(3), "--reliable")
        server.wait_unread_bytes()
        assert running.stop() == 0
    assert broker.subscribe("--session", "rebeca-mqtt/outbound-1").take(3) == rows(3)


@pytest.mark.parametrize("victim", ["gateway", "broker"])
def test_inbound_loses_nothing_in_a_crash(gateway, server, broker, victim):
    running = gateway(INBOUND)
    session = broker.subscribe("--session", "s", "n >= 0")
    server.start_publishing("in", rows(COUNT))
    expect_all(session.next, COUNT, lambda: crash(running if victim == "gateway" else broker))


@pytest.mark.parametrize("victim", ["gateway", "broker"])
def test_outbound_loses_nothing_in_a_crash(gateway, server, broker, victim):
    running = gateway(OUTBOUND)
    listener = server.listen("out")
    broker.start_publishing(rows(COUNT), "--reliable")
    expect_all(lambda: listener.bodies(1)[0], COUNT, lambda: crash(running if victim == "gateway" else broker))


def test_what_a_killed_server_had_not_answered_is_sent_again(gateway, server, broker):
    running = gateway("[[outbound]]\nfilter = 'n >= 0'\ntopic = 'out/{n}'\nreliable = true\nretain = true\nwindow = 5")
    with server.frozen():
        broker.publish(rows(10), "--reliable")
        server.wait_unread_bytes()
        server.kill()
    running.wait_for("peer down")
    broker.publish(rows(10, first=10), "--reliable")
    server.start()
    assert sorted(body["n"] for body in server.listen("out/#").bodies(20)) == list(range(20))


def test_an_orderly_restart_doubles_nothing(gateway, server, broker):
    running = gateway(f"{INBOUND}\n{OUTBOUND}")
    session, listener = broker.subscribe("--session", "s", "topic = 'in'"), server.listen("out")
    server.start_publishing("in", rows(COUNT))
    broker.start_publishing(rows(COUNT), "--reliable")
    inbound, outbound = session.take(20), listener.bodies(20)
    assert running.stop() == 0
    running.start()
    assert [row["n"] for row in inbound + session.take(COUNT - 20)] == list(range(COUNT))
    assert outbound + listener.bodies(COUNT - 20) == rows(COUNT)


def test_what_the_server_refuses_becomes_a_dead_letter(lab, gateway, broker):
    rules = lab.file("topic readwrite open/#\n", ".acl")
    server = Mosquitto(lab, f"allow_anonymous true\nacl_file {rules}\nmax_packet_size 1000").start()
    routes = "[[outbound]]\nfilter = 'n > 0'\ntopic = '{to...}'\nreliable = true"
    running = gateway(routes, top="dead_letter = 'dead'", server=server)
    listener, letters = server.listen("open/#"), broker.subscribe("--session", "dead", "type = 'dead'")
    bad = [{"n": 1, "to": "open/a", "text": "x" * 1000}, {"n": 2, "to": "open" + "/" * 300}, {"n": 3, "to": "shut/a"}]
    broker.publish([*bad, {"n": 4, "to": "open/a/b"}], "--reliable")
    assert listener.next()["topic"] == "open/a/b"
    assert [letter["cause"] for letter in letters.take(3)] == [
        "it is larger than the server takes",
        "the topic has more than 200 levels",
        "the server refuses it: Not authorized",
    ]
    running.wait_health({"outbound.rejected": 3, "outbound.forwarded": 1})


def test_a_second_gateway_takes_the_session_over_and_the_first_says_so(gateway, server, broker):
    first = gateway(OUTBOUND)
    gateway(OUTBOUND)
    first.wait_health({"healthy": False, "peer_up": True})
    listener = server.listen("out")
    broker.publish(rows(3), "--reliable")
    assert listener.bodies(3) == rows(3)
