"""The commands of a shell snippet, and how the output that it shows is compared."""

import re
import shlex
from dataclasses import dataclass

from page import ROOT, Fault, Snippet
from product import Product, run

IN_BACKGROUND = re.compile(r"(?<!&)&\s*(#[^\n]*)?$")


@dataclass
class Command:
    text: str
    # None where the snippet shows no output at all.
    shown: list[str] | None = None

    def status(self) -> int | None:
        stated = re.search(r"# exit (\d+)", self.text)
        return int(stated[1]) if stated else None


def commands_of(snippet: Snippet) -> list[Command]:
    commands: list[Command] = []
    lines = iter(snippet.text.splitlines())
    for line in lines:
        last = commands[-1] if commands else None
        if snippet.language == "console":
            if line.startswith("$ "):
                commands.append(Command(line[2:], []))
            elif last is None or last.shown is None:
                raise Fault("a `console` snippet starts with `$ `")
            elif line.startswith("> ") and not last.shown:
                last.text += "\n" + line[2:]
            else:
                last.shown.append(line)
        elif last and re.match(r"\s|(done|fi|esac)\b|[})]", line):
            last.text += "\n" + line
        elif line and not line.startswith("#"):
            if document := re.search(r"<<'?(\w+)", line):
                line += "".join(f"\n{each}" for each in iter(lines.__next__, document[1])) + f"\n{document[1]}"
            commands.append(Command(line))
    return commands


def check_without_running(snippet: Snippet, product: Product) -> None:
    """The syntax, the scripts, the options of `rebeca` and the targets of `make`."""
    commands = [command.text for command in commands_of(snippet)]
    run("bash", "-n", "-c", "\n".join(commands))
    for command in commands:
        lexer = shlex.shlex(command.replace("\\\n", " "), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words: list[str] = []
        for word in [*lexer, ";"]:
            if word.strip("&|;<>()"):
                if words or not re.match(r"\w+=|sudo$", word):
                    words.append(word)
                continue
            product.check_words(words)
            is_script = words and re.fullmatch(r"[\w.-]+/.*\.(sh|py)", words[0])
            if is_script and not (ROOT / words[0]).exists():
                raise Fault(f"{words[0]} is missing")
            words = []


def pattern_of(shown: str, numbers_vary: bool) -> re.Pattern:
    pattern = ".*".join(map(re.escape, shown.rstrip().split("...")))
    if numbers_vary:
        pattern = re.sub(r"(\\ )+", " +", re.sub(r"[0-9a-f]{8,}|\d+(\\\.\d+)?", "[0-9a-f.]+", pattern))
        pattern = " *" + pattern.removeprefix(" +")
    return re.compile(pattern + r"\s*")


def difference(shown: list[str], results: list[list[str]], logs: list[list[str]], numbers_vary: bool) -> str | None:
    """`shown` has to have all lines of `results`, and may have those of `logs`. A line `...` stands for any.
    It takes the lines that it finds out of the lists."""
    may_skip = False
    for line in shown:
        if line == "...":
            may_skip = True
            continue
        pattern = pattern_of(line, numbers_vary)
        reaches = [(lines, len(lines) if may_skip else 1) for lines in results] + [(lines, len(lines)) for lines in logs]
        found = [(lines, at) for lines, reach in reaches for at, each in enumerate(lines[:reach]) if pattern.fullmatch(each)]
        if not found:
            return f"it does not print: {line}"
        lines, at = found[0]
        del lines[: at + 1]
        may_skip = False
    rest = [line for lines in results for line in lines]
    return f"it also prints: {rest[0]}" if rest and not may_skip else None
