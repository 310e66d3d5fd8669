"""The keys that are NATS's own. The MQTT gateway's tests have those that all share."""

import re
import subprocess
from pathlib import Path

import pytest
from lab import GATEWAY_DIR

ROUTE = "[[inbound]]\nsubject = 't.{a}'\n"
RELIABLE = ROUTE + "reliable = true\n"
PAGE = Path(__file__).parents[3] / "docs/reference/gateway-nats.md"


def check(lab, config):
    command = [GATEWAY_DIR / "rebeca-nats", "--check", lab.file(config)]
    return subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)


@pytest.mark.parametrize(
    ("config", "error"),
    [
        ("nats.url = 'nats://ada:sesame@127.0.0.1'\n" + ROUTE, "1:12: nats.url: expected nats://HOST:PORT"),
        ("nats.url = 'nats://127.0.0.1:99999'\n" + ROUTE, "expected nats://HOST:PORT"),
        ("nats.url = 'nats://[::1'\n" + ROUTE, "expected nats://HOST:PORT"),
        ("nats.url = []\n" + ROUTE, "at least one"),
        ("nats.url = ['nats://127.0.0.1', 'tls://127.0.0.1']\n" + ROUTE, "either all or none"),
        ("nats.ca_file = '1.toml'\n" + ROUTE, "starts with tls://"),
        ("nats.token = 'sesame'\n" + ROUTE, "did you mean `token_"),
        ("nats.credentials_file = 'missing'\n" + ROUTE, "cannot read the file"),
        ("nats = { username = 'ada', token_file = '1.toml' }\n" + ROUTE, "there can be one login"),
        ("nats.nkey = 'U'\n" + ROUTE, "`nats.seed_file` is missing"),
        ("nats.timeout = '0s'\n" + ROUTE, "from 100ms to 1h"),
        ("nats.stream.name = 'a.b'\n" + ROUTE, "a name is"),
        ("nats.stream.replicas = 3\n" + ROUTE, "`nats.stream.subjects` is missing"),
        ("nats.stream.subjects = 'a..b'\n" + ROUTE, "expected subjects"),
        ("nats.stream = { subjects = 'a', max_age = '1s', duplicate_window = '2s' }\n" + ROUTE, "up to `max_age`"),
        ("[[outbound]]\nsubject = 'a.>'", "cannot have a wildcard"),
        ("[[inbound]]\nsubject = 'a b'", "not allowed"),
        ("[[inbound]]\nsubject = 'a..b'", "a level is empty"),
        (ROUTE + "filter = \"a = 'x' AND a = 'y'\"", "matches none of the route's subjects"),
        (ROUTE + "consumer = 'c'", "it needs `reliable = true`"),
        (RELIABLE + "group = 'g'", "through one `consumer`"),
        (RELIABLE + "demand = true", "takes all that matches"),
        (2 * (RELIABLE + "consumer = 'c'\n"), "another route has it"),
    ],
)
def test_a_bad_file_is_refused_with_the_place_and_the_cause(lab, config, error):
    result = check(lab, config)
    assert result.returncode == 2
    assert error in result.stderr
    assert "sesame" not in result.stderr


def test_the_examples_of_the_docs_pass(lab):
    results = [check(lab, example) for example in re.findall("```toml\n(.*?)```", PAGE.read_text(), re.DOTALL)]
    assert {(result.returncode, result.stderr) for result in results} == {(0, "")}
