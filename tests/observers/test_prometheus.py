"""The metrics of `rebeca run`, as promtool, Prometheus and worse scrapers get them."""

import contextlib
import http.client
import json
import re
import resource
import socket
import subprocess
import time
from pathlib import Path
from urllib.parse import quote

from lab import PATIENCE, REBECA, eventually, free_port
from wire import SYNC, hello

ANY_PORT = "metrics = 'http://127.0.0.1:0'\n"
RULE = "[[rule]]\nname = 'twice'\nwhen = 'a(n = 1) THEN b(n = 2) WITHIN 1h'\npublish = true\n"
ODD_NAME, ODD_LABEL = 'a"}\\ 1\nb\x1b[2Jé', 'a"}\\ 1\\nb\\u{1b}[2Jé'
LINKS = 10_000
ALERTED = {"rebeca_missed_total", "rebeca_table_used", "rebeca_table_limit", "rebeca_dials_down", "rebeca_store_trouble"}
PAGE = Path(__file__).parents[2] / "docs/reference/metrics.md"


def serving(lab, config=""):
    broker = lab.broker(ANY_PORT + config)
    return broker, int(re.findall(r"http://127.0.0.1:(\d+)/metrics$", broker.wait_for("serving metrics on"))[0])


def get(port, path="/metrics", method="GET"):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()


def samples(port):
    lines = [line for line in get(port)[1].splitlines() if not line.startswith("#")]
    found = {series.removeprefix("rebeca_"): float(value) for series, value in (it.rsplit(" ", 1) for it in lines)}
    assert len(found) == len(lines), "a series comes twice"
    return found


def promtool(*arguments, text=""):
    checked = subprocess.run(["promtool", "check", *arguments], input=text, capture_output=True, text=True, check=False)
    assert checked.returncode == 0, checked.stdout + checked.stderr


def dial(stack, port, sent=b""):
    connection = stack.enter_context(socket.create_connection(("127.0.0.1", port), PATIENCE))
    connection.sendall(sent)
    return connection


def rest_of(connection):
    return b"".join(iter(lambda: connection.recv(1 << 16), b""))


def test_prometheus_scrapes_what_the_status_says_with_names_as_text(lab):
    hub, port = serving(lab, RULE)
    twins = [lab.broker(f"name = {json.dumps(ODD_NAME)}\nconnect = '{hub.url}'", store=False) for _ in range(2)]
    for twin in twins:
        twin.wait_for("link up")
    hub.command("sub", "--session", 'bill"s', "--count", "0", "n > 0")
    far = twins[0].subscribe("n > 2")
    hub.publish([{"n": n} for n in range(1, 6)], "--reliable")
    far.take(3)

    text = get(port)[1]
    promtool("metrics", text=text)
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", text)
    documented = set(re.findall(r"`(\w+)`", PAGE.read_text()))
    status, found = json.loads(hub.command("status", "--json")), samples(port)
    counters = {f"{name}_total": count for name, count in status["counters"].items()}
    assert {series.partition("{")[0] for series in found} - documented == counters.keys() - documented
    assert all(found[series] == count for series, count in counters.items() if not series.startswith("bytes_"))
    assert all(found[f'table_limit{{table="{name}"}}'] == it["limit"] for name, it in status["tables"].items())

    web = free_port()
    job = {"job_name": "rebeca", "scrape_interval": "1s", "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}
    lab.process([
        "prometheus", f"--config.file={lab.file(json.dumps({'scrape_configs': [job]}), '.yml')}",
        f"--storage.tsdb.path={lab.folder}/tsdb", f"--web.listen-address=127.0.0.1:{web}",
    ]).wait_for("Server is ready")

    def query(expression):
        results = json.loads(get(web, f"/api/v1/query?query={quote(expression)}")[1])["data"]["result"]
        return [(it["metric"], float(it["value"][1])) for it in results]

    assert eventually(lambda: query("rebeca_received_total"))[0][1] == 5
    assert query('count({__name__=~"rebeca_.*"})') == [({}, len(found))]
    assert query("sum by (neighbor) (rebeca_link_sent_total)") == [({"neighbor": ODD_LABEL}, 3)]
    assert query("sum by (session) (rebeca_session_waiting)") == [({"session": 'bill"s'}, 5)]
    assert query("sum by (rule) (rebeca_rule_results_total)") == [({"rule": "twice"}, 1)]
    alerts = re.findall(r"^\| `([^`]*rebeca_[^`]* > [^`]*)` \|", PAGE.read_text(), re.MULTILINE)
    assert set(re.findall(r"rebeca_\w+", " ".join(alerts))) == ALERTED and all(map(query, ALERTED))
    assert [query(alert) for alert in alerts] == [[]] * len(alerts)


def test_ten_thousand_links_make_no_more_series_than_a_hundred(lab):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    hub, port = serving(lab, "[limits]\nlinks = 10_000\nnotification_bytes = 1024\nsend_bytes = 0\nwindow_bytes = 1024")
    with contextlib.ExitStack() as stack:

        def series_with(numbers, is_transit):
            for number in numbers:
                dial(stack, hub.port, hello(number, f"neighbor-{number}", is_transit) + SYNC)
            eventually(lambda: sum("link up" in line for line in hub.log.all) == numbers[-1])
            return samples(port)

        few, many = series_with(range(1, 101), True), series_with(range(101, LINKS + 1), False)
        assert many.keys() == few.keys() and len(many) < 1000
        assert (many['links{state="up"}'], many['left_out{kind="link"}']) == (LINKS, 100 - 64)


def test_each_wrong_request_gets_its_status(lab):
    _, port = serving(lab)
    assert get(port, "/metrics?x=1")[0] == 200 and get(port, method="HEAD") == (200, "")
    with contextlib.ExitStack() as stack:
        for request, status in [
            (b"GET /metrics HTTP/1.0\n\n", 200),
            (b"GET /<b>../etc HTTP/1.1\r\n\r\n", 404),
            (b"POST /metrics HTTP/1.1\r\nContent-Length: 20000\r\n\r\n" + b"x" * 20_000, 405),
            (hello(1, "astray"), 400),
            (b"GET /" + b"x" * 20_000, 431),
            (b"GET /metrics HTTP/1.1\r\n" + b"a: b\r\n" * 100, 431),
        ]:
            response = rest_of(dial(stack, port, request))
            assert response.startswith(b"HTTP/1.1 %d " % status) and b"<b>" not in response, request[:30]


def test_scrapers_that_stall_hold_up_nobody_and_are_ended(lab):
    hub, port = serving(lab)
    subscriber = hub.subscribe("TRUE")

    def descriptors():
        return len(list(Path(f"/proc/{hub.child.pid}/fd").iterdir()))

    before = descriptors()
    with contextlib.ExitStack() as stack:
        for sent in [b"GET /metrics HTTP/1.1\r\n\r\n", b"", b"GET /met"] * 100:
            dial(stack, port, sent)
        assert get(port)[0] == 200
        assert descriptors() <= before + 16
        hub.publish([{"n": 1}])
        assert subscriber.next() == {"n": 1} and samples(port)["received_total"] == 1

        endless = dial(stack, port)
        with contextlib.suppress(ConnectionError):
            endless.sendall(b"x" * (100 << 20))
            raise AssertionError("it has read a request without end")
        started = time.monotonic()
        assert rest_of(dial(stack, port, b"GET /met")) == b"" and time.monotonic() - started > 9
        eventually(lambda: descriptors() == before)


def test_beyond_loopback_takes_its_own_option(lab):
    run = [REBECA, "run", "--listen", "tcp://127.0.0.1:0", "--allow-anonymous", "--metrics"]
    refused = lab.process([*run, "http://0.0.0.0:9100"])
    assert refused.wait() == 2 and len(refused.log.all) == 1 and "add ?allow_anonymous" in refused.log.all[0]
    lab.process([*run, "http://0.0.0.0:9100?allow_anonymous"]).wait_for("serving metrics on http://0.0.0.0:9100/metrics")
    assert get(9100)[0] == 200
    taken = lab.process([*run, "http://127.0.0.1:9100"])
    assert taken.wait() == 2 and "in use" in taken.log.all[0]


def test_no_token_and_no_clients_name_is_served(lab):
    token = "sesame-sesame-sesame"
    path = lab.file(token, ".token")
    hub, port = serving(lab, f"[[role]]\nname = 'r'\nreceive = true\n[[identity]]\nname = 'ann'\nrole = 'r'\ntoken_file = '{path}'")
    hub.subscribe("--token-file", path, "secret = 1")
    assert samples(port)['links{state="up"}'] == 1
    assert not re.search(rf"{token}|\bann\b|secret|sub-|{lab.folder}", get(port)[1])
