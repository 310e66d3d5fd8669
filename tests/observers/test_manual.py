"""The manual's command for tshark, on a broker's real traffic."""

import subprocess

from capture import ROOT, dissector
from lab import REBECA, eventually


def test_the_manuals_command_shows_a_notification(lab):
    snippet = [ROOT / "tests/docs/snippet.sh", "docs/reference/recording.md", "tshark"]
    command = subprocess.run(snippet, capture_output=True, text=True, check=True).stdout
    (lab.folder / "rebeca.lua").write_text(dissector())
    lab.process([REBECA, "run"]).wait_for("listening on")
    # As on a terminal, it writes each line at once.
    tshark = lab.process(["bash", "-c", f"exec stdbuf -oL {command}"], cwd=lab.folder)
    tshark.wait_for("Capturing on")

    def is_shown():
        for attribute in ["wind=3", "temp=31"]:
            subprocess.run([REBECA, "pub", attribute], check=True, timeout=60)
        return any("Notification (temp = 31)" in line for line in tshark.out.all)

    try:
        eventually(is_shown)
    finally:
        # Killing it would leave its dumpcap running.
        tshark.stop()
    assert not any("wind" in line for line in tshark.out.all)
