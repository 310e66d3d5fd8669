"""Samples of programs that idlc has built keep their values, both ways."""

import subprocess
import sys
from pathlib import Path

import pytest

INBOUND = "[[inbound]]\ntopic = 'readings'\n"
OUTBOUND = "[[outbound]]\ntopic = 'readings'\nfilter = 'way = 1'\n"
OWN = {"dds.topic": "readings", "gateway.via": "dds"}

# The values of samples.c.
EVERYTHING = {
    "yes": True,
    "tiny": 200,
    "letter": 65,
    "s16": -(2**15),
    "u16": 2**16 - 1,
    "s32": -(2**31),
    "u32": 2**32 - 1,
    "s64": -(2**63),
    "u64": str(2**64 - 1),
    "f32": 1.5,
    "f64": 0.1,
    "text": 'it\'s "größer" OR 1=1 %0',
    "brief": "short",
    "color": "BLUE",
    "level": "HIGH",
    "flags": 513,
    "place.name": "lab",
    "place.at.x": 1.0,
    "place.at.y": -2.0,
    "axes.0": 1,
    "axes.1": -2,
    "axes.2": 3,
    "grid": "[[1,2],[3,4]]",
    "mac": {"$bytes": "AP8Q"},
    "blob": {"$bytes": "AQID"},
    "series": "[0.5,2.0]",
    "route": '[{"name":"a\\"b","at":{"x":3.0,"y":4.0}}]',
    "palette": '[["RED","BLUE"],[]]',
    "ends": '[{"x":0.0,"y":0.0},{"x":5.0,"y":6.0}]',
    "shape._d": "GREEN",
    "shape.corner.x": 7.0,
    "shape.corner.y": 8.0,
    "choice._d": -1,
    "choice.label": "four",
    "shapes": '[{"_d":"RED","radius":2.5},{"_d":"BLUE","words":["x",""]}]',
    "id": 42,
}
APPENDABLE = {
    "site": 7,
    "floor": 2,
    "present": 0,
    "remark": "",
    "spot.x": 1.0,
    "spot.y": 2.0,
    "shorts": "[-1]",
    "pair.0": 0.5,
    "pair.1": 1.0,
    "note._d": True,
    "note.words": "hello",
}
MUTABLE_KEY = {
    "serial.maker": "abc",
    "serial.batch": 12,
    "cell.x": 1,
    "cell.y": 2,
    "kind": "GREEN",
    "tag": {"$bytes": "AQI="},
}
MUTABLE = {
    **MUTABLE_KEY,
    "temp": 31.5,
    "serial.spare": 99,
    "remark": "worn",
    "others": '[{"maker":"z","batch":1,"spare":2}]',
    "longs": "[5]",
}
# The type, the peer's policies, all attributes, and those of the key.
CASES = {
    "xcdr1": ("Everything", [], EVERYTHING, {"id": 42}),
    "xcdr2": ("Everything", ["xcdr2"], EVERYTHING, {"id": 42}),
    "appendable": ("Device", [], APPENDABLE, {"site": 7}),
    "mutable": ("Machine", [], MUTABLE, MUTABLE_KEY),
    "keyless": ("Keyless", [], {"n": 1, "temp": 20.5}, {}),
}


def typed(row):
    """So that 1, 1.0 and True differ."""
    return {name: repr(value) for name, value in row.items()}


@pytest.mark.parametrize("case", CASES)
def test_a_key_and_a_sample_arrive_with_their_types(gateway, broker, writer, case):
    type_name, policies, row, key = CASES[case]
    gateway(INBOUND)
    subscriber = broker.subscribe("dds.topic = 'readings'")
    writer(*policies, type_name=type_name).matched().do("dispose", "write")
    assert typed(subscriber.next()) == typed({**key, **OWN, "dds.disposed": True})
    assert typed(subscriber.next()) == typed({**row, **OWN})


@pytest.mark.parametrize("case", ["xcdr1", "mutable"])
def test_a_big_endian_sample_reads_the_same(gateway, broker, writer, case):
    type_name, _, row, _ = CASES[case]
    gateway(INBOUND)
    subscriber = broker.subscribe("dds.topic = 'readings'")
    writer("big_endian", type_name=type_name).matched().do("write")
    assert typed(subscriber.next()) == typed({**row, **OWN})


@pytest.mark.parametrize("case", CASES)
def test_a_reader_gets_the_bytes_and_the_instance_that_a_native_writer_gives_it(gateway, broker, reader, writer, case):
    type_name, policies, row, key = CASES[case]
    gateway(OUTBOUND)
    taker = reader(*policies, type_name=type_name).matched()
    writer(*policies, type_name=type_name).matched().do("write")
    native = taker.next()
    broker.publish([{**row, "way": 1}, {**key, "dds.disposed": True}])
    assert taker.take(2) == [native, {"state": "disposed", "instance": native["instance"]}]


def test_other_spellings_make_the_same_sample(gateway, broker, reader):
    gateway(OUTBOUND)
    taker = reader(type_name="Everything").matched()
    left_out = ("axes.", "shape._d", "choice._d")
    spelled = {name: value for name, value in EVERYTHING.items() if not name.startswith(left_out)}
    spelled |= {"letter": "A", "tiny": 200.0, "level": 7, "place.at.x": 1, "axes": [1, -2, 3], "blob": [1, 2, 3]}
    spelled |= {"shapes": [{"radius": 2.5}, {"words": ["x", ""]}], "unknown": "is left out"}
    broker.publish([{**EVERYTHING, "way": 1}, {**dict(reversed(spelled.items())), "way": 1}])
    assert taker.next() == taker.next()


def test_a_notification_that_does_not_fit_is_a_dead_letter_and_the_stream_goes_on(gateway, broker, reader):
    faults = [
        ({"s16": None}, '"s16" is missing'),
        ({"axes.1": None}, '"axes.1" is missing'),
        ({"s16": 2**15}, '"s16" is out of its type\'s range'),
        ({"u32": -1}, '"u32" is out of its type\'s range'),
        ({"f32": 1e39}, '"f32" is out of its type\'s range'),
        ({"s32": 1.5}, '"s32" is no whole number'),
        ({"s32": "7"}, '"s32" is no whole number'),
        ({"u64": str(2**64)}, '"u64" is no whole number'),
        ({"f64": "1"}, '"f64" is no number'),
        ({"yes": 1}, '"yes" is no boolean'),
        ({"text": 5}, '"text" is no text'),
        ({"text": "a\0b"}, '"text" has a zero character'),
        ({"brief": "größe"}, '"brief" is longer than its type allows'),
        ({"color": "PINK"}, '"color" is none of its enum\'s literals'),
        ({"flags": 2}, '"flags" has a bit that its bitmask lacks'),
        ({"series": [1, 2, 3, 4, 5]}, '"series" has 5 elements, and its type has at most 4'),
        ({"mac": {"$bytes": "AQ=="}}, '"mac" has 1 elements, and its type has 3'),
        ({"series": "[1,"}, '"series" is bad JSON'),
        ({"series": [[1]]}, '"series" has an element of the wrong kind'),
        ({"grid": [1, 2]}, '"grid" is no array'),
        ({"route": [{"name": "x"}]}, '"at" is missing'),
        ({"route": [7]}, '"route" is no object'),
        ({"shape.radius": 1}, '"shape.corner" is a second case of its union'),
        ({"shape._d": "RED"}, '"shape.corner" is not the case that the discriminator selects'),
    ]
    running = gateway(OUTBOUND, top="dead_letter = 'dead'")
    dead = broker.subscribe("type = 'dead'")
    taker = reader(type_name="Everything").matched()
    broker.publish([{**EVERYTHING, "way": 1, **change} for change in [*(change for change, _ in faults), {}]])
    for _, cause in faults:
        assert dead.next()["cause"].startswith(f"it is no lab::Everything: {cause}")
    assert taker.next()["state"] == "alive"
    running.wait_health({"outbound.rejected": len(faults), "outbound.forwarded": 1})


def test_missing_members_can_be_zero_but_not_a_key(gateway, broker, reader):
    running = gateway(OUTBOUND + "missing = 'zero'")
    taker = reader().matched()
    broker.publish([{"way": 1, "n": 1}, {"way": 1, "sensor": "a"}])
    assert taker.next().items() >= {"sensor": "a", "n": 0, "room": "", "temp": 0}.items()
    running.wait_for('"sensor" is missing')


def test_a_string_that_is_not_utf8_is_a_dead_letter_with_its_cdr(gateway, broker, writer):
    gateway(INBOUND, top="dead_letter = 'dead'")
    subscriber = broker.subscribe("type = 'dead' OR n = 2")
    writer().matched().do("write \udcff 1 0", "write a 2 0")
    letter = subscriber.next()
    assert (letter["cause"], letter["source"]) == ('the member "sensor" is not UTF-8', "readings")
    assert letter["$payload"]["$bytes"].startswith("AAEAAAIAAAD/")
    assert subscriber.next()["sensor"] == "a"


def test_each_version_of_a_type_arrives_whole_and_once(gateway, broker, writer):
    gateway(INBOUND)
    subscriber = broker.subscribe("n > 0")
    old = writer(type_name="Old").matched().do("write")
    assert subscriber.next() == {"n": 1, **OWN}
    writer(type_name="New").matched().do("write")
    assert subscriber.next() == {"n": 2, "place.name": "roof", "place.at.x": 1, "place.at.y": 2, **OWN}
    writer(type_name="Keyless").matched().do("write")
    assert subscriber.next() == {"n": 1, "temp": 20.5, **OWN}
    old.do("write")
    assert subscriber.next() == {"n": 1, **OWN}


def test_the_writer_takes_a_new_type_once_the_readers_of_the_old_one_have_gone(gateway, broker, reader):
    running = gateway(OUTBOUND)
    reader(type_name="Keyless").matched().close()
    taker = reader().matched()
    running.wait_for("readers of readings: 1")
    broker.publish([{"way": 1, "sensor": "a", "n": 1, "room": "", "temp": 2}])
    assert taker.next()["n"] == 1


def test_types_that_cannot_be_mapped_are_named_and_others_go_on(gateway, broker, writer):
    running = gateway(INBOUND)
    subscriber = broker.subscribe("n > 0")
    hidden = writer("hides_type", type_name="Old")
    for name, cause in [("Wide", "it makes more than 1,000 attributes"), ("Huge", 'its member "cells" takes more than 16 MiB')]:
        unmapped = writer(type_name=name)
        problem = f"route inbound-1: the type lab::{name} cannot be mapped: {cause}"
        running.wait_health({"healthy": False, "problem": problem})
        running.wait_for(problem)
        unmapped.close()
    running.wait_health({"problem": "route inbound-1: a writer of the type lab::Old does not describe it in discovery"})
    writer(type_name="Old")
    running.wait_for("writers of readings: 2")
    hidden.matched().do("write")
    assert subscriber.next()["n"] == 1
    running.wait_health({"healthy": True})


def test_a_newer_cyclone_with_int8_and_uint8_works_both_ways(lab, gateway, broker):
    routes = "[[inbound]]\ntopic = 'letters'\n[[outbound]]\ntopic = 'out'\ndurability = 'transient_local'"
    running = gateway(INBOUND + routes)
    subscriber = broker.subscribe("color = 'red'")
    peer = lab.process([sys.executable, Path(__file__).with_name("newer_peer.py")], stdin=subprocess.PIPE)
    assert subscriber.next() == {"color": "red", "up": 200, "down": -3, "more": "[-1]", **OWN}
    running.wait_for("readers of out: 1")
    broker.publish([{"color": "blue", "up": 255, "down": -128, "more": [1, -2]}])
    assert peer.out.take() == "Small(color='blue', up=255, down=-128, more=[1, -2])"
    problem = 'route inbound-2: the type Letter cannot be mapped: its member "wide" is a wchar'
    running.wait_health({"problem": problem})
