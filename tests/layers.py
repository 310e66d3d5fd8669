"""Checks the direction of imports in the core and between the crates, and where `unsafe` stands.

The core's layers are the rows of the table in docs/architecture.md.
"""

import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

ROOT = Path(__file__).resolve().parent.parent
CORE = "rebeca-core/src"
LIB = f"{CORE}/lib.rs"
PAGE = "docs/architecture.md"

# Of the workspace's crates, each may depend on these.
CRATES = {
    "rebeca-core": set[str](),
    "rebeca-store": {"rebeca-core"},
    "rebeca-toml": {"rebeca-core"},
    "rebeca-host": {"rebeca-core", "rebeca-store", "rebeca-toml"},
    "rebeca-sim": {"rebeca-core", "rebeca-toml"},
    "rebeca-ffi": {"rebeca-core", "rebeca-host"},
    "rebeca-cli": {"rebeca-core", "rebeca-store", "rebeca-toml", "rebeca-host", "rebeca-sim"},
}

COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]* | /\*.*?\*/ | \bb?r(\#*)".*?"\1 | "(?:\\.|[^\\"])*" | '(?:\\.|[^\\'])'""",
    re.DOTALL | re.VERBOSE,
)
TOKEN = re.compile(r"\w+|::|[{},;*]")

# The text of each file, by its path.
Tree = dict[str, str]


def tokens(source: str) -> list[tuple[str, int]]:
    """The words and the punctuation of paths, each with its line."""
    code = COMMENT_OR_LITERAL.sub(lambda found: " " + "\n" * found[0].count("\n"), source)
    lines = enumerate(code.split("\n"), 1)
    return [(token, number) for number, line in lines for token in TOKEN.findall(line)]


def heads(words: list[str], at: int) -> Iterator[str]:
    """The first name of the path that starts here, or of each path in the group."""
    if words[at] != "{":
        yield words[at]
        return
    depth = 0
    for position in range(at, len(words)):
        depth += (words[position] == "{") - (words[position] == "}")
        if depth == 0:
            return
        if depth == 1 and words[position] in "{," and words[position + 1] != "}":
            yield words[position + 1]


def names_from_root(path: str, source: str) -> Iterator[tuple[str, int]]:
    """What a file names in the crate's root, by way of `crate` or `super`, and in which line."""
    parts = PurePosixPath(path).relative_to(CORE).parts
    depth = len(parts) - (parts[-1] == "mod.rs")
    found = tokens(source)
    words = [word for word, _ in found]
    # For each open brace, whether it is that of a module.
    braces: list[bool] = []
    for at, (word, line) in enumerate(found):
        if word == "{":
            braces.append(words[at - 2] == "mod")
        elif word == "}":
            braces.pop()
        elif word in ("crate", "super") and words[at + 1] == "::" and words[at - 1] != "::":
            end = at + 2
            while words[end] == "super":
                end += 2
            if word == "crate" or (end - at) // 2 >= depth + sum(braces):
                yield from ((name, line) for name in heads(words, end))


def homes(lib: str) -> dict[str, str]:
    """The module of each name that the root exports."""
    code = COMMENT_OR_LITERAL.sub(" ", lib)
    paths = re.findall(r"(\w+)::((?:\w+::)*(?:\{[^}]*\}|\w+))", code)
    return {name: module for module, rest in paths for name in re.findall(r"\b[A-Z]\w*", rest)}


def rows(page: str) -> list[list[str]]:
    table = page.partition("| Modules | Job |")[2].partition("\n\n")[0]
    cells = re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)
    return [re.findall(r"`(\w+)`", cell) for cell in cells]


def groups(lib: str) -> list[list[str]]:
    found = (re.findall(r"^(?:pub )?mod (\w+);", it, re.MULTILINE) for it in lib.split("\n\n"))
    return [group for group in found if group]


def check_core(tree: Tree) -> Iterator[str]:
    layers = rows(tree[PAGE])
    rank = {module: number for number, row in enumerate(layers) for module in row}
    if [sorted(it) for it in groups(tree[LIB])] != [sorted(it) for it in layers]:
        yield f"{LIB}: its groups of modules are not the rows of {PAGE}"
    exported = homes(tree[LIB])
    for path, source in tree.items():
        if not path.startswith(CORE):
            continue
        module = PurePosixPath(path).relative_to(CORE).parts[0].removesuffix(".rs")
        for word, line in tokens(source):
            if word == "unsafe" and module != "memory":
                yield f"{path}:{line}: `unsafe` belongs in `memory`"
        if path == LIB:
            continue
        if module not in rank:
            yield f"{path}: `{module}` is in no row of {PAGE}"
            continue
        for name, line in names_from_root(path, source):
            other = exported.get(name, name)
            if other != module and rank.get(other, len(layers)) >= rank[module]:
                yield f"{path}:{line}: `{module}` imports from `{other}`, which is in no row above"


def check_crates(tree: Tree) -> Iterator[str]:
    for path, text in tree.items():
        crate, _, name = path.partition("/")
        if name != "Cargo.toml":
            continue
        if crate not in CRATES:
            yield f"{path}: `{crate}` has no place among the crates in tests/layers.py"
            continue
        manifest = tomllib.loads(text)
        for table in [manifest, *manifest.get("target", {}).values()]:
            for key in ("dependencies", "dev-dependencies", "build-dependencies"):
                for other in table.get(key, {}):
                    if other.startswith("rebeca") and other not in CRATES[crate]:
                        yield f"{path}: `{crate}` must not depend on `{other}`"


def check(tree: Tree) -> list[str]:
    return [*check_core(tree), *check_crates(tree)]


# A file, what is added to it, and a part of the complaint that has to follow.
PLANTED = [
    (f"{CORE}/time.rs", "use crate::broker::Broker;", "from `broker`"),
    (f"{CORE}/time.rs", "fn f(_: crate::Broker) {}", "from `broker`"),
    (f"{CORE}/time.rs", "use super::filter::Filter;", "from `filter`"),
    (f"{CORE}/time.rs", "use crate::*;", "from `*`"),
    (f"{CORE}/time.rs", "mod a { use super::super::link; }", "from `link`"),
    (f"{CORE}/wire/name.rs", "use crate::{time::{Instant, Duration}, link::Link};", "from `link`"),
    (f"{CORE}/wire/mod.rs", "use crate::index;", "from `index`"),
    (f"{CORE}/time.rs", "fn f() { unsafe {} }", "`unsafe`"),
    (f"{CORE}/stray.rs", "", "`stray` is in no row"),
    (LIB, "\nmod stray;", "its groups"),
    ("rebeca-sim/Cargo.toml", "[build-dependencies]\nrebeca-host = '0'", "`rebeca-host`"),
    ("rebeca-stray/Cargo.toml", "", "has no place"),
]


def unnoticed(tree: Tree) -> Iterator[str]:
    for path, addition, complaint in PLANTED:
        planted = {PAGE: tree[PAGE], LIB: tree[LIB], path: tree.get(path, "") + addition}
        if not any(complaint in it for it in check(planted)):
            yield f"{path}: this test does not notice {addition!r}"


def main() -> int:
    paths = [ROOT / PAGE, *ROOT.glob(f"{CORE}/**/*.rs"), *ROOT.glob("rebeca-*/Cargo.toml")]
    tree = {path.relative_to(ROOT).as_posix(): path.read_text("utf-8") for path in sorted(paths)}
    faults = [*check(tree), *unnoticed(tree)]
    print(*faults or [f"{len(tree)} files keep to the layers"], sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
