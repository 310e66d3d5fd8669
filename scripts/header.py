#!/usr/bin/env python3
"""Arranges cbindgen's output by topic, in the order of the Rust source, which cbindgen sorts by kind.

cbindgen ... | header.py rebeca-ffi/src >include/rebeca.h
"""

import re
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

WIDTH = 110
NAME = r"(?:rebeca|REBECA)_\w+"
END_OF_PREAMBLE = "#endif\n\n"


@dataclass
class Item:
    """A declaration with its comment, and the `#if` line that it needs, if any."""

    condition: str
    text: str

    def code(self) -> str:
        return re.sub(r"///.*", "", self.text)


def outline(file: Path) -> Iterator[tuple[str, str]]:
    """Gives the headings, public names and files of macros of a module and its public modules."""
    item = rf'^pub (?:const|type|struct|union|(?:unsafe )?extern "C" fn) (?P<name>{NAME})'
    pattern = rf"{item}|^pub mod (?P<module>\w+);|^// --- (?P<heading>.*)"
    folder = file.parent if file.stem in ("lib", "mod") else file.with_suffix("")
    for found in re.finditer(pattern, file.read_text(), re.MULTILINE):
        if found["module"]:
            inner = folder / found["module"]
            yield from outline(inner.with_suffix(".rs") if inner.with_suffix(".rs").exists() else inner / "mod.rs")
        elif found["name"]:
            yield "name", found["name"]
        elif file.stem == "lib":
            yield "heading", found["heading"]
    if (folder / "macros.h").exists():
        yield "macros", (folder / "macros.h").read_text().strip()


def wrap_comment(found: re.Match[str]) -> str:
    indent = found[1] + "/// "
    words = " ".join(line.strip()[4:] for line in found[0].splitlines())
    lines = textwrap.wrap(words, WIDTH - len(indent), break_on_hyphens=False, break_long_words=False)
    return "".join(f"{indent}{line}\n" for line in lines)


def wrap_parameters(line: str) -> str:
    if len(line) <= WIDTH or line.lstrip().startswith("///") or not line.endswith(");"):
        return line
    head, _, parameters = line.rpartition("(")
    joined = re.sub(r"(?<!,) ", "\0", parameters)
    lines = textwrap.wrap(joined, WIDTH - len(head) - 1, break_long_words=False)
    return f"{head}(" + f"\n{' ' * (len(head) + 1)}".join(lines).replace("\0", " ")


def read_items(body: str) -> dict[str, Item]:
    items = {}
    for block in body.strip().split("\n\n"):
        condition = ""
        if block.startswith("#if"):
            condition, _, block = block.removesuffix("\n#endif").partition("\n")
        # Each struct and union gets a typedef at the top.
        block = re.sub(rf"\b(?:struct|union) ({NAME})\b(?! {{|;$)", r"\1", block)
        block = re.sub(r"^( *)/// .*\n(?: */// .*\n)*", wrap_comment, block, flags=re.MULTILINE)
        item = Item(condition, "\n".join(map(wrap_parameters, block.splitlines())))
        declared = rf"(?:#define|^struct|^union) ({NAME})|({NAME})(?:\)?\(|;)"
        found = re.search(declared, item.code(), re.MULTILINE)
        if not found:
            sys.exit(f"header.py: this declares nothing of Rebeca's:\n{block}")
        items[found[1] or found[2]] = item
    return items


def take(name: str, left: dict[str, Item], tagged: dict[str, str]) -> Iterator[Item]:
    """Gives an item that is still left, behind those that must be declared before it."""
    if item := left.pop(name, None):
        for used, star in re.findall(rf"({NAME})( \*)?", item.code()):
            if not (star and used in tagged):
                yield from take(used, left, tagged)
        yield item


def are_of_one_family(first: Item, second: Item) -> bool:
    """Whether they are constants whose names begin alike, or whose numbers follow each other."""
    one, other = (re.fullmatch(r"\s*#define REBECA_([A-Z]+)\w* (\d+)", it.code()) for it in (first, second))
    return bool(one and other and (one[1] == other[1] or int(one[2]) + 1 == int(other[2])))


def join(items: list[Item]) -> str:
    """Puts neighbors with one condition under one `#if`, and constants close together."""
    text, last = "", Item("", "")
    for item in [*items, Item("", "")]:
        if last.condition and last.condition != item.condition:
            text += "#endif\n"
        if last.condition != item.condition or not are_of_one_family(last, item):
            text += "\n"
        if item.condition and last.condition != item.condition:
            text += item.condition + "\n"
        text, last = text + item.text + "\n", item
    return text.strip()


def main() -> None:
    preamble, _, rest = sys.stdin.read().partition(END_OF_PREAMBLE)
    body, _, guard = rest.rpartition("#endif")
    left = read_items(body)
    kinds = {name: item.code().split()[0] for name, item in left.items()}
    tagged = {name: kind for name, kind in kinds.items() if kind in ("struct", "union")}

    headings: list[str] = []
    items: list[Item] = []
    for kind, text in outline(Path(sys.argv[1]) / "lib.rs"):
        if kind == "heading":
            headings.append(text)
            items.append(Item("", f"/* {f'--- {text} ':-<{WIDTH - 6}} */"))
        elif kind == "macros":
            items.append(Item(items[-1].condition, text))
        else:
            items.extend(take(text, left, tagged))
    if left:
        sys.exit(f"header.py: these are in no public module: {', '.join(left)}")

    contents = "/*\n * Contents\n *\n" + "".join(f" *   {heading}\n" for heading in headings) + " */"
    typedefs = "\n".join(f"typedef {kind} {name} {name};" for name, kind in sorted(tagged.items()))
    opening, closing = '#ifdef __cplusplus\nextern "C" {\n#endif', "#ifdef __cplusplus\n}\n#endif"
    parts = [preamble + "#endif", contents, opening, typedefs, join(items), closing, "#endif" + guard.rstrip()]
    print("\n\n".join(parts))


if __name__ == "__main__":
    main()
