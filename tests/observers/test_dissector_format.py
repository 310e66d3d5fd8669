"""The dissector on bytes that no command sends, and against the core's lists of messages."""

import random
import re
from collections import defaultdict

from capture import CLIENT, ROOT, Script, dissect, from_port, marks, shown, within
from wire import hello, prefixed, varint

PORT = 7322
ANSWER = "18 01" + "00" * 13
ENVELOPE = "00 00 01 00 00 0100000000000000 01 00 01"

# The core's enums of messages, by their name and their first variant: the field that names a variant,
# and the bytes of a frame before its number.
MESSAGES = {
    "Message::Hello": ("frame.kind", ""),
    "Lease::Digest": ("lease.kind", "12"),
    "Frame::Terms": ("tree.kind", "13"),
    "Word::Here": ("word.kind", "13 07 00 00 00"),
    "Stage::Drain": ("stage.kind", "13 07 00 00 00 05"),
    "Frame::Claim": ("scope.kind", "14"),
    "Frame::Route": ("session.kind", "16"),
    "Letter::Seek": ("letter.kind", "16 01" + "00" * 18),
    "Verdict::Pending": ("letter.standing.verdict", "16 01" + "00" * 18 + "05 00"),
    "Intent::Open": ("letter.attach.intent", "16 01" + "00" * 18 + "03 00 00 00"),
    "Refusal::Gap": ("letter.refused.cause", "16 01" + "00" * 18 + "02 00 00 01 00"),
    "Phase::Closed": ("kept.phase", "15 00"),
    "Fault::Other": ("bye.fault", "01"),
    "Denial::Other": ("denied.sort", "82"),
    "Sort::Question": ("management.kind", "18"),
    "Topic::Report": ("topic.kind", "18" + "00" * 16),
    "Outcome::Page": ("outcome.kind", ANSWER),
    "Section::Broker": ("page.section", f"{ANSWER} 00 00"),
    "Obstacle::Other": ("page.obstacle", f"{ANSWER} 00 64"),
}
# Those that `serde` also encodes, and that are plain values of a field or are only stored.
NO_MESSAGES = {"Role", "Overflow", "Hindrance", "Kind"}
# The constants in `wire` that are no kind of frame, record or extension.
NO_KINDS = {"VERSION", "KINDS", "HAS_STRENGTH", "IS_REPLY", "URGENT_LANE", "UNSTAMPED", "BALLOTS"}


def sources(folder):
    paths = [it for it in (ROOT / "rebeca-core/src" / folder).rglob("*.rs") if "transaction" not in it.parts]
    return re.sub(r"//.*", "", "".join(it.read_text() for it in paths))


def enums():
    """The name of each, whether `serde` encodes it, and its variants by their numbers."""
    pattern = r"((?:^#\[.*\n)*)^(?:pub\S* )?enum (\w+).* \{\n((?:.*\n)*?)\}"
    for attributes, name, body in re.findall(pattern, sources(""), re.MULTILINE):
        variants = re.findall(r"^    ([A-Z]\w*)(?: = (\d+))?", body, re.MULTILINE)
        yield name, "Serialize" in attributes, {int(it[1] or at): it[0] for at, it in enumerate(variants)}


def each_alone(tmp_path, streams):
    """The packets of each stream, behind a greeting."""
    script = Script()
    for client, stream in enumerate(streams, CLIENT):
        script.tcp(client, PORT, hello(1, "a"))
        script.tcp(client, PORT, stream)
    packets = dissect(script.save(tmp_path / "each.pcap"))
    assert len(packets) == 2 * len(streams)
    return packets[1::2]


def record(content):
    return prefixed(b"\2" + prefixed(content))


def test_it_has_every_message_of_the_core(tmp_path):
    cases, found = [], set()
    for name, is_encoded, variants in enums():
        key = f"{name}::{next(iter(variants.values()), '')}"
        if key in MESSAGES:
            field, before = MESSAGES[key]
            cases += [(prefixed(f"{before}{number:02x}" + "00" * 40), field, it) for number, it in variants.items()]
            found.add(key)
        elif key == "Feature::Advertisements":
            cases += [(prefixed(f"{0x11 + number:02x} 05"), "frame.kind", "") for number in variants]
            found.add(key)
        elif key == "Tag::Item":
            tags = variants
            found.add(key)
        else:
            assert not is_encoded or name in NO_MESSAGES, f"add {key} to the dissector, and to MESSAGES"
    assert found == MESSAGES.keys() | {"Feature::Advertisements", "Tag::Item"}

    # Each tag of a page is tried with a number and with bytes, and has to be known as one of them.
    for number, name in list(tags.items())[1:]:
        both = f"{2 * number:02x} 01 {2 * number + 1:02x}"
        content = {"Refusal": "04 01000000", "Code": "02 0100", "Extensions": "02 2100", "Attributes": "03 016101"}
        content |= dict.fromkeys(["Id", "OwnId"], "08" + "01" * 8)
        field = {"Extensions": "extension", "Attributes": "attribute"}.get(name, "page" + re.sub("([A-Z])", r"_\1", name))
        cases.append((prefixed(f"{ANSWER} 00 {both} {content.get(name, '01 61')}"), field.replace("_", ".", 1).lower(), ""))

    for path in (ROOT / "rebeca-core/src/wire").rglob("*.rs"):
        for name, value in re.findall(r"const (\w+): u8 = (.*);", path.read_text()):
            if name not in NO_KINDS:
                number = sum(0x80 if it == "IGNORABLE" else int(it, 0) for it in value.split(" | "))
                word = name.removesuffix("_EXTENSION").replace("_", "")[:5]
                if name.endswith("_EXTENSION"):
                    cases.append((prefixed(f"05 {number:02x} 01 00"), "extension", word))
                elif path.stem in ["record", "aliases"]:
                    cases.append((record(f"{number:02x}"), "record.kind", word))
                else:
                    cases.append((prefixed(f"{number:02x}"), "frame.kind", word))

    for packet, (stream, field, name) in zip(each_alone(tmp_path, [it[0] for it in cases]), cases, strict=True):
        label = next((it.get("showname") + ": " for it in within([packet], f"rebeca.{field}")), "")
        is_known = f": {name}".lower() in label.lower() and ("Unknown" in name or "Unknown" not in label)
        assert is_known, f"the dissector lacks {name or field}, as in {stream.hex(' ')}"


def test_the_fields_of_rarer_messages_and_the_marks_of_bad_ones(tmp_path):
    name = prefixed(b"\x1b[2J\n\xff\xc2\x9b\xc3\xa9").hex()
    nested = "01 00"
    for _ in range(70):
        nested = "01" + prefixed(nested).hex()
    cases = [
        (prefixed("0b 04 0161 0162"), "lagging.name", ["a", "b"], None),
        (prefixed("0c 01 07 ac02"), "missed.count", ["300"], None),
        (prefixed("0e 64"), "sleep.millis", ["100"], None),
        (prefixed("10 01 04 05 04 07020161"), "merged.filter", ["a IS NOT NULL"], None),
        (prefixed("06 01 0d d00b 03 0166 000161 012002 0120"), "filter", [], "malformed"),
        (prefixed("06 01 0e d00c 03 0166 000161 012002 012004"), "filter", ["NOT f(a, 1) > 2"], None),
        (prefixed("06 01 0d 010b 92028d01 03050178002002"), "filter.phases.wanted", ["0x8d"], None),
        (prefixed("06 01 02 0200 20 09 01 0100000000000000"), "scopes.id", ["0x0000000000000001"], None),
        (prefixed("14 07 05 0100000000000000 05 00 0163 0168"), "applicant.broker", ["h"], None),
        (prefixed("13 0a 01 01 010501000000 00 010602000000 00000000"), "tree.member.mark", ["0x00000001", "0x00000002"], None),
        (record(f"{ENVELOPE} 00 00 22 1a 05 {'00' * 16} 00 0900000000000000"), "stamp.voter", ["0x0000000000000009"], None),
        (record(f"{ENVELOPE} 0c {name} 01 00"), "attribute.name", [r"\x1b[2J\x0a\xff\xc2\x9b" + "é"], None),
        (record(f"{ENVELOPE} 04 0161 a005 00"), "attribute", ["a = ?"], "ignorable"),
        (record(f"{ENVELOPE} 04 0161 2105 00"), "attribute", ["a = ?"], "unknown"),
        (record(f"{ENVELOPE} 04 0161 60 09 00"), "attribute", [], "malformed"),
        (record("90 00") + record("3f"), "record.kind", ["0x90", "0x3f"], {"ignorable", "unknown"}),
        (record("41 02 00"), "notification.shape", ["1"], "malformed"),
        (prefixed("f0 0102") + prefixed("09 07"), "sync.token", ["7"], "ignorable"),
        (prefixed("70") + prefixed("09 07"), "sync.token", ["7"], "unknown"),
        (prefixed("09") + prefixed("09 07"), "sync.token", ["7"], "malformed"),
        (prefixed("09 07 f0 00"), "sync.token", ["7"], "ignorable"),
        (prefixed("09" + "ff" * 10), "sync.token", [], "malformed"),
        (prefixed("08 02"), "widen.wide", [], "malformed"),
        (prefixed(f"{ANSWER} 00 0022 0b0173 fe0107 0f0131"), "page.version", ["1"], "ignorable"),
        (prefixed("13 7f"), "tree.kind", ["127"], "unknown"),
        (prefixed("06 01 02 bf00"), "filter", ["TRUE"], "ignorable"),
        (prefixed("06 01" + prefixed(nested).hex()), "filter", [], "malformed"),
        (prefixed("17" * 5000), "data.bytes", [], "malformed"),
        (prefixed("00 52424341 02 02"), "hello.oldest", ["2"], "unknown"),
        (b"\0", "frame.kind", [], "malformed"),
        (b"\xff" * 9, "frame.kind", [], "malformed"),
    ]
    for packet, (stream, field, values, mark) in zip(each_alone(tmp_path, [it[0] for it in cases]), cases, strict=True):
        expected = {mark} - {None} if not isinstance(mark, set) else mark
        assert (shown([packet], field), marks([packet])) == (values, expected), stream[:40].hex(" ")


def test_a_time_before_1970_reads_as_a_date(tmp_path):
    zigzag = varint(2 * 1_500_000 - 1).hex()
    packets = each_alone(tmp_path, [record(f"00 00 00 {zigzag} 00 0100000000000000 01 00 01 00 00")])
    assert "23:59:58.5" in shown(packets, "notification.time")[0]


def test_only_a_greeting_asks_for_aliases(tmp_path):
    script, room = Script(), bytes.fromhex("81 01 7f")
    greetings = [prefixed(hello(1, "a")[1:] + room), hello(1, "a") + prefixed(b"\x09\x01" + room)]
    for client, greeting in enumerate(greetings, CLIENT):
        script.tcp(client, PORT, greeting)
        script.tcp(PORT, client, greeting)
        script.tcp(client, PORT, record(f"02 {ENVELOPE[2:]} 04 0161 200e 00") + record("40 02 00 10"))
    packets = dissect(script.save(tmp_path / "aliases.pcap"))
    asked, unasked = from_port(packets, CLIENT), from_port(packets, CLIENT + 1)
    assert (shown(asked, "attribute"), marks(asked)) == (["a = 7", "a = 8"], set())
    assert (shown(unasked, "attribute"), marks(unasked)) == (["a = 7"], {"malformed"})


def test_the_examples_of_the_wire_format_read_as_their_remarks_say(tmp_path):
    streams = defaultdict(bytes)
    for sender, data in re.findall(r"^(\w*[<>]) (.*?)(?:  |$)", (ROOT / "docs/wire-format.md").read_text(), re.MULTILINE):
        streams[sender] += bytes.fromhex(data)
    packets = dict(zip(streams, each_alone(tmp_path, list(streams.values())), strict=True))
    assert not marks(packets.values())
    for sender, field, value in [
        (">", "subscribe.filter", "t > 25"), ("<", "attribute", "t = 30"), ("<", "hello.name", "b"),
        ("1>", "tree.terms.cost", "5"), ("q>", "qos.lease", "4000"), ("m>", "management.question.room", "1024"),
        ("m>", "management.question.ahead", "1"), ("m<", "page.clock", "1000"), ("m<", "page.name", "s"),
    ]:  # fmt: skip
        assert shown([packets[sender]], field) == [value], field


def fixture_links():
    """For each link of the core's capture: who sends what, in order."""
    links = defaultdict(list)
    for line in (ROOT / "rebeca-core/tests/fixtures/wire-1.txt").read_text().splitlines():
        _, sender, receiver, data = line.split(" ", 3)
        links[frozenset([sender, receiver])].append((sender < receiver, bytes.fromhex(data)))
    return list(links.values())


def play(script, client, link, segment=1 << 15):
    for is_client, data in link:
        script.tcp(*((client, PORT) if is_client else (PORT, client)), data, segment)


def test_the_first_releases_capture_reads_the_same_however_it_is_cut(tmp_path):
    script, whole = Script(), max(fixture_links(), key=len)
    for client, link in enumerate(fixture_links(), CLIENT):
        play(script, client, link)
    bytewise, cut, uncut, late = range(CLIENT + 100, CLIENT + 104)
    for client, segment in [(bytewise, 1), (cut, 7), (uncut, 1000)]:
        play(script, client, whole, segment)
    play(script, late, whole[6:])
    packets = dissect(script.save(tmp_path / "cut.pcap"), "-2", "-Y", "rebeca")

    def fields(port):
        sent = from_port(packets, port, "dstport") + from_port(packets, port)
        items = (it for frame in within(sent, "rebeca.frame") for it in frame.iter())
        return [(it.get("name"), it.get("show")) for it in items]

    assert not marks(packets) and ("rebeca.attribute", "x = 9") in fields(uncut)
    assert fields(bytewise) == fields(cut) == fields(uncut)
    # A capture that starts later has no greeting to go by.
    assert ("rebeca.attribute", "x = 9") in fields(late)


def test_after_a_segment_that_the_capture_lacks_it_blames_no_sender_and_finds_its_way_back(tmp_path):
    script, long = Script(), prefixed(f"{ENVELOPE} 00 32" + "05" * 50)
    script.tcp(CLIENT, PORT, hello(1, "a"))
    for part in [long[:20], long[20:40], long[40:], prefixed(f"{ENVELOPE} 04 0161 200e 00")]:
        script.tcp(CLIENT, PORT, prefixed(b"\2" + part))
    del script.packets[2]
    packets = dissect(script.save(tmp_path / "lost.pcap"))
    assert marks(packets) == {"uncaptured"} and shown(packets[-1:], "attribute") == ["a = 7"]


def test_a_later_connection_between_the_same_ports_does_not_change_how_an_earlier_one_reads(tmp_path):
    script = Script()
    for max_frame in [1024, 128]:
        script.tcp(CLIENT, PORT, hello(1, "a"))
        script.tcp(PORT, CLIENT, hello(2, "b", max_frame=max_frame))
        script.tcp(CLIENT, PORT, record(f"{ENVELOPE} 04 0161 200e" + prefixed(bytes(max_frame // 2)).hex()))
    packets = dissect(script.save(tmp_path / "reused.pcap"), "-2")
    assert (shown(packets, "attribute"), marks(packets)) == (["a = 7"] * 2, set())


def test_no_damage_makes_it_fail(tmp_path):
    chance, script = random.Random(1), Script()

    def damaged(data):
        return bytes(chance.choice([0, 1, 0x7F, 0x80, 0xFF, it + 1 & 0xFF]) if chance.random() < 0.03 else it for it in data)

    for client, link in enumerate(fixture_links() * 15, CLIENT):
        play(script, client, [(is_client, damaged(data)) for is_client, data in link])
        for _, data in link[:8]:
            script.udp(client, PORT, damaged(data)[: chance.randrange(40)])
    assert {"malformed", "unknown"} <= marks(dissect(script.save(tmp_path / "damaged.pcap")))
