"""The ways in which a user has Wireshark load the dissector."""

import pytest
from capture import CLIENT, ROOT, Script, dissector, plain_tshark
from wire import SYNC, hello

PLUGINS = ".local/lib/wireshark/plugins"
SUMMARY = "Hello from a, Sync"


@pytest.fixture
def capture(tmp_path):
    script = Script()
    script.tcp(CLIENT, 7322, hello(1, "a") + SYNC)
    return script.save(tmp_path / "greeting.pcap")


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_it_loads_when_it_is_named(capture, tmp_path):
    script = put(tmp_path / "some folder/rebeca.lua", dissector())
    assert SUMMARY not in plain_tshark(capture)
    assert SUMMARY in plain_tshark(capture, "-X", f"lua_script:{script}")


@pytest.mark.parametrize("place", ["rebeca.lua", "rebeca/rebeca.lua"])
def test_it_loads_from_the_personal_plugin_folder(capture, tmp_path, place):
    put(tmp_path / PLUGINS / place, dissector())
    assert SUMMARY in plain_tshark(capture)


def test_other_plugins_may_have_modules_with_the_same_names(capture, tmp_path):
    put(tmp_path / PLUGINS / "rebeca.lua", dissector())
    names = [it.stem for it in (ROOT / "tools/wireshark").glob("*.lua")]
    for name in names:
        put(tmp_path / PLUGINS / f"{name}.lua", "return 'theirs'")
    # A script that is named runs after the plugins.
    other = put(tmp_path / "other.lua", "".join(f"print(require('{name}'))\n" for name in names))
    output = plain_tshark(capture, "-X", f"lua_script:{other}")
    assert SUMMARY in output and output.count("theirs") == len(names)
