"""The command line and the file, most of which all gateways share."""

import re
import subprocess
from pathlib import Path

import pytest
from lab import GATEWAY_DIR

ROUTE = "[[inbound]]\ntopic = 't'\n"
DOCS = Path(__file__).parents[3] / "docs"


def run(*arguments):
    return subprocess.run(
        [GATEWAY_DIR / "rebeca-mqtt", *arguments], capture_output=True, text=True, check=False, timeout=60
    )


@pytest.mark.parametrize(
    ("config", "error"),
    [
        ("", "1:1: there is no route"),
        ("name = \n", ":1:8: "),
        (ROUTE + "relaible = true", "3:1: unknown key `inbound.relaible`; did you mean `reliable`?"),
        ("[mqqt]\n" + ROUTE, "1:2: unknown key `mqqt`; did you mean `mqtt`?"),
        ("mqtt.password = 'sesame'\n" + ROUTE, "did you mean `password_"),
        ("mqtt.password_env = 'sesame'\n" + ROUTE, "no environment variable"),
        ("mqtt.password_file = 'missing'\n" + ROUTE, "cannot read the file"),
        ("mqtt.url = 'mqtt://ada:sesame@127.0.0.1'\n" + ROUTE, "1:12: mqtt.url: expected mqtt://HOST:PORT"),
        ("mqtt.keepalive = 30\n" + ROUTE, "expected a time"),
        ("site = 'a,b'\n" + ROUTE, "site: a name is"),
        ("site = 'mqtt'\n" + ROUTE, "has to differ"),
        ("[inbound]\ntopic = 't'", "[[inbound]]"),
        ("[[outbound]]", "`outbound.topic` is missing"),
        ("[[outbound]]\ntopic = 'a/#'", "cannot have a wildcard"),
        ("[[inbound]]\ntopic = 'a/#/b'", "only the last level"),
        ("[[inbound]]\ntopic = 'a/x{b}'", "whole level"),
        (ROUTE + "filter = 'temp >'", "3:10: inbound.filter: "),
        (ROUTE + "format = 'xml'", 'expected "json", "bytes" or "value"'),
        (ROUTE + "qos = 2", "from 0 to 1"),
        (ROUTE + "qos = 0\nreliable = true", "needs QoS 1"),
        (ROUTE + "set = { a = [1] }", "expected true, false, a number"),
        (2 * (ROUTE + "name = 'a'\n"), "another route has this name"),
    ],
)
def test_a_bad_file_is_refused_with_the_place_and_the_cause(lab, config, error):
    result = run("--check", lab.file(config))
    assert result.returncode == 2
    assert error in result.stderr
    assert "sesame" not in result.stderr


def test_a_password_in_utf_16_is_refused(lab):
    (lab.folder / "password").write_text("sesame", encoding="utf-16")
    result = run("--check", lab.file("mqtt.username = 'ada'\nmqtt.password_file = 'password'\n" + ROUTE))
    assert result.returncode == 2
    assert "2:22: mqtt.password_file: the file has a zero byte" in result.stderr


def test_a_url_that_the_library_refuses_is_an_error_of_the_file(lab):
    result = run(lab.file("rebeca.connect = 'ftp://127.0.0.1'\n" + ROUTE))
    assert result.returncode == 2
    assert "1:18: rebeca.connect: " in result.stderr


@pytest.mark.parametrize("page", ["gateways.md", "reference/gateway-mqtt.md"])
def test_the_first_example_of_the_docs_passes(lab, page):
    example = re.findall("```toml\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[0]
    result = run("--check", lab.file(example))
    assert (result.returncode, result.stderr) == (0, "")


def test_the_command_line():
    assert run("--help").stdout.startswith("Usage: rebeca-mqtt")
    assert re.fullmatch(r"rebeca-mqtt [\d.]+\n", run("--version").stdout)
    assert [run(*arguments).returncode for arguments in [[], ["--what"], ["missing.toml"]]] == [2, 2, 2]
