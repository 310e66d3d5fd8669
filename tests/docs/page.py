"""A Markdown page, taken apart into its snippets and its prose."""

import re
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

PIECE = re.compile(
    r"^(?P<indent> *)(?P<fence>```+|~~~+)(?P<language>[^\n]*)\n(?P<text>.*?)^(?P=indent)(?P=fence)$"
    r"|^ *<!--(?P<comment>.*?)-->$",
    re.MULTILINE | re.DOTALL,
)
# Comments that say something of the next snippet.
MARKS = {"bench", "code of", "file", "for", "from", "given", "tested by", "varies"}
# scripts/footprint/report.py writes between these.
OTHER_COMMENTS = {"make footprint-docs", "end"}


class Fault(Exception):
    """What is wrong with a snippet."""


@dataclass
class Snippet:
    line: int
    language: str
    text: str
    marks: dict[str, str] = field(default_factory=dict)


class Page:
    def __init__(self, path: Path):
        self.path = path
        self.snippets: list[Snippet] = []
        self.faults: list[tuple[int, str]] = []
        # The sources whose names it may use beside the header's.
        self.name_sources: list[str] = []
        source = path.read_text()
        # It has the lines of the source, with those of snippets and comments left empty.
        self.prose = PIECE.sub(lambda piece: "\n" * piece[0].count("\n"), source)

        marks: dict[str, str] = {}
        for piece in PIECE.finditer(source):
            line = line_of(source, piece.start())
            if piece["fence"]:
                self.snippets.append(Snippet(line, piece["language"], textwrap.dedent(piece["text"]), marks))
                marks = {}
                continue
            key, _, value = (part.strip() for part in piece["comment"].partition(":"))
            if key == "run":
                self.snippets.append(Snippet(line, "sh", value + "\n", {"hidden": ""}))
            elif key == "names from":
                self.name_sources += value.split()
            elif key in MARKS:
                marks[key] = value
            elif key not in OTHER_COMMENTS:
                self.faults.append((line, f"the comment `{key}` means nothing to the test"))
        if marks:
            self.faults.append((source.count("\n"), f"no snippet follows `{next(iter(marks))}`"))
        for stray in re.finditer(r"^ *(```|~~~)|(?<=\n\n) {4,}\S", self.prose, re.MULTILINE):
            self.faults.append((line_of(self.prose, stray.start()), "code needs a fence at both ends"))

    def anchors(self) -> set[str]:
        """Those that GitHub makes of its headings."""
        anchors: set[str] = set()
        for heading in re.findall(r"^#+ (.*)", self.prose, re.MULTILINE):
            name = re.sub(r"[^\w\- ]", "", re.sub(r"\]\([^)]*\)", "", heading).lower()).replace(" ", "-")
            candidates = [name] + [f"{name}-{number}" for number in range(1, len(anchors) + 1)]
            anchors.add(next(each for each in candidates if each not in anchors))
        return anchors


def line_of(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
