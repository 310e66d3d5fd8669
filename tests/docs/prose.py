"""Checks what the text around the snippets refers to: links, names of C, commands and paths."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from page import ROOT, Fault, Page, line_of
from product import Product

CODE = re.compile(r"`([^`]+)`")
# They look like names of the header: a hook that firmware defines, a variable of the environment, a property in
# other middleware, and crates.
OTHER_NAMES = {"rebeca_panic", "REBECA_TOKEN", "rebeca_via", "rebeca_core", "rebeca_host"}
SOURCE_PATH = re.compile(r"(rebeca-[a-z]+|benches|c-examples|docs|fuzz|gateways|include|scripts|tests)/[a-z0-9_./-]*")


def links_of(page: Page) -> Iterator[tuple[int, Path, str]]:
    """The line, the file and the anchor of each link within the repository."""
    text = CODE.sub(lambda code: "\n" * code[0].count("\n"), page.prose)
    for link in re.finditer(r"\]\((?!https?://)([^)#]*)#?([^)]*)\)", text):
        yield line_of(text, link.start()), (page.path.parent / link[1]).resolve() if link[1] else page.path, link[2]


@cache
def anchors_of(path: Path) -> set[str]:
    return Page(path).anchors()


def names_of(page: Page) -> Iterator[tuple[int, str]]:
    for name in re.finditer(r"(?<![\w/])(?:rebeca|REBECA)_\w*|(?<=`limits\.)\w+|(?<=`options\.)\w+", page.prose):
        yield line_of(page.prose, name.start()), name[0]
    # A column whose head is `REBECA_FAMILY_` has the rests of the names.
    families: dict[int, str] = {}
    for number, line in enumerate(page.prose.splitlines(), 1):
        cells = line.split("|") if line.startswith("|") else []
        families = families if cells else {}
        for column, cell in enumerate(cells):
            if head := re.fullmatch(r" `(REBECA_\w+_)` ", cell):
                families[column] = head[1]
            elif column in families:
                yield from ((number, families[column] + rest) for rest in CODE.findall(cell))


def check(page: Page, product: Product) -> Iterator[tuple[int, str]]:
    for line, path, anchor in links_of(page):
        if not path.exists():
            yield line, f"the link leads to {path}, which is missing"
        elif anchor and anchor not in anchors_of(path):
            yield line, f"{path.name} has no heading for #{anchor}"

    known = product.names | OTHER_NAMES
    for source in page.name_sources:
        known |= set(re.findall(r"\w+", (ROOT / source).read_text()))
    for line, name in names_of(page):
        if name not in known and not (name.endswith("_") and any(each.startswith(name) for each in known)):
            yield line, f"{name} is not in the header"

    for code in CODE.finditer(page.prose):
        try:
            product.check_words(code[1].split())
            if SOURCE_PATH.fullmatch(code[1]) and not (ROOT / code[1]).exists():
                raise Fault(f"{code[1]} is missing")
        except Fault as fault:
            yield line_of(page.prose, code.start()), str(fault)
