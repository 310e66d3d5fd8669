"""Filters become selectors, and selectors become filters."""

import os
import threading

import pytest
from activemq import java_client

ROUTES = """
[[inbound]]
name = "in"
topic = "demand.in"
set = { side = "in" }

[[outbound]]
name = "out"
topic = "demand.out"
filter = "side = 'out'"
subscribers_file = "subscribers"

[[inbound]]
name = "queue"
queue = "demand.queue"
demand = true
reliable = true
set = { side = "queue" }

[[outbound]]
name = "session"
topic = "demand.session"
filter = "side = 'session'"
demand = true
reliable = true
"""


@pytest.fixture(scope="module")
def broker(shared_lab):
    return shared_lab.broker()


@pytest.fixture(scope="module")
def gateway(shared_lab, broker, gateway_in):
    return gateway_in(shared_lab, broker, ROUTES).wait_ready()


def publish(broker, numbers, **rest):
    broker.publish([{"side": "out", "n": n, **rest} for n in numbers])


def test_no_translation_loses_what_was_wanted(lab, activemq):
    """Set JMS_SEEDS="FIRST COUNT" for a longer search."""
    check = lab.process(java_client("rebeca.jms.SelectorCheck", activemq.url, *os.environ.get("JMS_SEEDS", "0 2").split()))
    assert check.wait(3600 if "JMS_SEEDS" in os.environ else 240) == 0
    assert len(check.out.all) == 2
    for line in check.out.all:
        pairs, wanted, crossed = map(int, line.split()[1:])
        assert pairs / 8 < wanted <= crossed < pairs * 3 / 4, line


def test_only_what_a_subscriber_wants_leaves_activemq(broker, gateway, connect):
    other = broker.subscribe("side = 'elsewhere'")
    subscriber = broker.subscribe("side = 'in' AND n IN (3, 5) AND n * 2 > 7")
    gateway.wait_for("in: selecting ((n = 3 OR n = 5) AND n IS NOT NULL)")
    before = gateway.health()["inbound.forwarded"]
    connect().send_numbers("topic://demand.in", [*range(100), 5])
    assert [row["n"] for row in subscriber.take(2)] == [5, 5]
    gateway.wait_health({"inbound.forwarded": before + 3})
    subscriber.stop()
    gateway.wait_for("in: selecting FALSE")
    other.stop()


def test_a_selector_changes_without_loss_duplicates_or_disorder(broker, gateway, connect):
    steady = broker.subscribe("side = 'in' AND n >= 0")
    gateway.wait_for("in: selecting n >= -0.0")
    producer, done, sent = connect(), threading.Event(), []

    def produce():
        while not done.wait(0.005):
            numbers = range(len(sent), len(sent) + 10)
            producer.send_numbers("topic://demand.in", numbers)
            sent.extend(numbers)

    thread = threading.Thread(target=produce)
    thread.start()
    try:
        for bound in range(-4, -1):
            other = broker.subscribe(f"side = 'in' AND n = {bound}")
            gateway.wait_for(f"n = {bound}")
            other.stop()
            gateway.wait_for("in: selecting n >= -0.0")
    finally:
        done.set()
        thread.join()
    producer.send_numbers("topic://demand.in", [10**9])
    assert [row["n"] for row in steady.take(len(sent) + 1)] == [*sent, 10**9]
    steady.stop()


def test_only_what_a_consumer_wants_reaches_the_gateway(broker, gateway, connect):
    before = gateway.health()["outbound.forwarded"]
    elsewhere = connect().listen("topic://demand.other")
    consumer = connect().listen("topic://demand.>", "n > 97 AND pos$lat IS NOT NULL AND n * 1 < 99")
    gateway.wait_for('out: subscribed to (n > 97 AND "pos.lat" IS NOT NULL)')
    publish(broker, range(100), **{"pos.lat": 1})
    assert consumer.take_numbers(1) == [98]
    gateway.wait_health({"outbound.forwarded": before + 2})
    consumer.close()
    gateway.wait_for("out: subscribed to FALSE")
    elsewhere.close()


def test_consumers_come_and_go_without_loss_for_the_others(broker, gateway, connect):
    steady = connect().listen("topic://demand.out", "n >= 0")
    gateway.wait_for("out: subscribed to n >= 0")
    publisher = broker.start_publishing([{"side": "out", "n": n} for n in range(10_000)])
    for bound in range(-4, -1):
        other = connect().listen("topic://demand.out", f"n = {bound}")
        gateway.wait_for(f"n = {bound}")
        other.close()
        gateway.wait_for("out: subscribed to n >= 0")
    assert publisher.wait() == 0
    assert steady.take_numbers(10_000) == list(range(10_000))
    steady.close()
    gateway.wait_for("out: subscribed to FALSE")


def test_a_durable_subscriber_is_served_while_away_even_after_a_restart(broker, gateway, connect):
    connect(name="away").listen("topic://demand.out", "n = 1", durable="d").close()
    present = connect().listen("topic://demand.out", "n = 2")
    gateway.wait_for("n = 1 OR n = 2")
    assert gateway.stop() == 0
    gateway.start()
    gateway.wait_for("out: subscribed to (n = 1 OR n = 2)")
    publish(broker, range(4))
    assert present.take_numbers(1) == [2]
    back = connect(name="away").listen("topic://demand.out", "n = 1", durable="d")
    assert back.take_numbers(1) == [1]
    back.close()
    present.close()
    connect(name="away").unsubscribe("d")
    gateway.wait_for("out: subscribed to FALSE")


def test_a_queue_keeps_what_nobody_wants_yet(broker, gateway, connect):
    connect().send_numbers("queue://demand.queue", range(4))
    for condition, numbers in [("n > 1", [2, 3]), ("n < 2", [0, 1])]:
        subscriber = broker.subscribe(f"side = 'queue' AND {condition}")
        assert [row["n"] for row in subscriber.take(2)] == numbers
        subscriber.stop()


def test_a_session_collects_what_consumers_select_while_the_gateway_is_down(broker, gateway, connect):
    consumer = connect().listen("topic://demand.session", "n > 7")
    gateway.wait_for("session: subscribed to n > 7")
    gateway.kill()
    broker.publish([{"side": "session", "n": n} for n in range(10)], "--reliable")
    gateway.start()
    assert consumer.take_numbers(2) == [8, 9]
    gateway.wait_health({"route.session.forwarded": 2})
