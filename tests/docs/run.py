#!/usr/bin/env python3
"""Compiles, runs or loads every snippet of the README and the docs, and checks what their text refers to.
docs/development.md says how to write a snippet."""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import c_code
import listings
import prose
from commands import check_without_running, commands_of
from page import ROOT, Fault, Page, Snippet
from product import Product, run
from terminal import Terminal

SHELLS = ["sh", "console"]
# A page on which the test has to find one fault in each section.
PLANTED = Path(__file__).resolve().with_name("planted.md")


class Reading:
    """One page, followed from top to bottom in an empty folder."""

    def __init__(self, page: Page, product: Product):
        self.page, self.product = page, product
        self.folder = Path(tempfile.mkdtemp(dir=product.home))
        (self.folder / "c-examples").symlink_to(ROOT / "c-examples")
        self.terminal: Terminal | None = None
        # After a command has failed, the next ones would only fail because of it.
        self.is_stuck = False

    @contextmanager
    def at(self, line: int) -> Iterator[None]:
        try:
            yield
        except (Fault, OSError, ValueError, subprocess.TimeoutExpired) as fault:
            self.page.faults.append((line, str(fault)))

    def check(self) -> None:
        self.page.faults += prose.check(self.page, self.product)
        try:
            for snippet in self.page.snippets:
                with self.at(snippet.line):
                    self.follow(snippet)
            if self.terminal and not self.is_stuck:
                with self.at(self.page.snippets[-1].line):
                    self.terminal.end()
        finally:
            if self.terminal:
                self.terminal.close()

        # By now the commands have made the files that a listing names.
        for snippet in self.page.snippets:
            name = snippet.marks.get("file")
            is_loaded = name and any(self.runs(f"rebeca {verb} {name}") for verb in ["run", "sim"])
            if snippet.language in listings.CHECKS and not is_loaded:
                with self.at(snippet.line):
                    listings.CHECKS[snippet.language](snippet, self.product, self.folder)
        for language in c_code.COMPILERS:
            fragments = [each for each in self.page.snippets if each.language == language and not c_code.is_program(each)]
            if fragments:
                with self.at(fragments[0].line):
                    c_code.check_fragments(self.page, language, fragments, self.product, self.folder)

    def runs(self, command: str) -> bool:
        typed = [each for each in self.page.snippets if each.language in SHELLS and "tested by" not in each.marks]
        return any(command in each.text for each in typed)

    def follow(self, snippet: Snippet) -> None:
        marks = snippet.marks
        if "file" in marks:
            (self.folder / marks["file"]).write_text(snippet.text)
        if "from" in marks:
            listings.excerpt(snippet)
        if "tested by" in marks:
            check_tester(self.page, snippet)

        if snippet.language in SHELLS:
            if "tested by" in marks:
                check_without_running(snippet, self.product)
            else:
                self.type(snippet)
        elif snippet.language in c_code.COMPILERS:
            for text in c_code.filters_in(snippet):
                run(self.product.command, "compile", "--", text)
            if c_code.is_program(snippet):
                self.run_program(snippet)
        elif snippet.language not in listings.CHECKS and "from" not in marks:
            raise Fault(f"the test does not know a fence of the language `{snippet.language}`")

    def run_program(self, snippet: Snippet) -> None:
        program = self.folder / Path(snippet.marks.get("file", f"line-{snippet.line}")).stem
        c_code.build(self.page, snippet, self.product, program)
        # The page's own commands run a program that is saved to a file, with what it needs around it.
        if not self.runs(f"./{program.name}"):
            self.type(Snippet(snippet.line, "sh", str(program)))

    def type(self, snippet: Snippet) -> None:
        if self.is_stuck:
            return
        is_planted = self.page.path == PLANTED
        self.is_stuck = not is_planted
        patience = 0.3 if is_planted else 30
        self.terminal = self.terminal or Terminal(self.folder, self.product.environment, patience)
        for command in commands_of(snippet):
            self.terminal.type(command, numbers_vary=snippet.marks.get("varies") == "numbers")
        self.is_stuck = False


def check_tester(page: Page, snippet: Snippet) -> None:
    """It is a file that takes the snippet from its page, or the targets of the Makefile that the snippet only calls."""
    tester = snippet.marks["tested by"]
    if "/" not in tester:
        called = [command.text.partition("#")[0].split() for command in commands_of(snippet)]
        if called != [["make", target] for target in tester.split(", ")]:
            raise Fault(f"it is not just `make` for {tester}: name the file that runs it")
    elif not (ROOT / tester).exists():
        raise Fault(f"{tester} is missing")
    elif snippet.language in SHELLS:
        source = snippet.marks.get("from", str(page.path.relative_to(ROOT)))
        asked = re.findall(rf"snippet\S* \W?{re.escape(source)}\W* ['\"]?([\w =.-]*\w)", (ROOT / tester).read_text())
        if not any(text in snippet.text for text in asked):
            raise Fault(f"{tester} does not take it from {source} with snippet.sh")


def turn_into_what_was_not_found(page: Page) -> None:
    lines = page.path.read_text().splitlines()
    planted = [number for number, line in enumerate(lines, 1) if line.startswith("## ")]
    found = {max((each for each in planted if each <= line), default=0) for line, _ in page.faults}
    page.faults = [(line, "the test does not find this fault") for line in planted if line not in found]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path)
    parser.add_argument("libraries", type=Path, help="the folder of librebeca.so")
    parser.add_argument("--header", type=Path, default=ROOT / "include/rebeca.h", help="with the memory macros")
    parser.add_argument("--gateways", type=Path, default=ROOT / "build/gateways")
    parser.add_argument("--only", default="", help="the pages whose paths contain this")
    arguments = parser.parse_args()

    manual = [Page(path) for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]]
    linked = {path for page in manual for _, path, _ in prose.links_of(page) if path != page.path}
    for page in manual[1:]:
        if page.path not in linked:
            page.faults.append((1, "no other page links to this one"))
    pages = [page for page in [*manual, Page(PLANTED)] if arguments.only in str(page.path.relative_to(ROOT))]

    with tempfile.TemporaryDirectory() as home, ThreadPoolExecutor(4) as pool:
        paths = [arguments.command, arguments.libraries, arguments.header, arguments.gateways]
        product = Product(Path(home), *(path.resolve() for path in paths))
        list(pool.map(lambda page: Reading(page, product).check(), pages))

    for page in pages:
        name = page.path.relative_to(ROOT)
        if page.path == PLANTED:
            turn_into_what_was_not_found(page)
        for line, fault in sorted(page.faults):
            print(f"{name}:{line}: error: " + fault.strip().replace("\n", "\n    "))
    snippets = [each for page in pages if page in manual for each in page.snippets if "hidden" not in each.marks]
    texts = sum(each.language == "text" for each in snippets)
    elsewhere = sum("tested by" in each.marks for each in snippets)
    faults = sum(len(page.faults) for page in pages)
    print(f"{len(snippets)} snippets, of which {texts} are text and {elsewhere} are run by other tests: {faults} faults")
    return int(faults > 0 or not pages)


if __name__ == "__main__":
    sys.exit(main())
