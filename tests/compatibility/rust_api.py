"""Lists what the Rust crates promise, from the pages that rustdoc has made, one promise to a line.

usage: rust_api.py DOC_FOLDER [LISTING]

With a listing, it prints the promises in it that no longer hold, and fails if there are any.
"""

import html
import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CRATES = ["rebeca_core", "rebeca_host", "rebeca_sim"]
HEADER = r'<h[34] class="code-header">(.*?)</h[34]>'
# The compiler's own, and those that the crates' pages exempt.
UNPROMISED_TRAITS = re.compile(r"\b(StructuralPartialEq|Serialize|Deserialize)\b")


def plain(markup: str) -> str:
    """A declaration in one line, without the names of arguments, which a caller does not see."""
    text = html.unescape(re.sub(r"<[^>]*>", "", re.sub(r"<div[^>]*>", " ", markup)))
    text = " ".join(text.replace("ⓘ", "").replace("#[non_exhaustive]", "").split())
    text = re.sub(r",? ([)>])(?= |$)|,$", r"\1", text.replace("( ", "(")).removeprefix("pub ")
    return re.sub(r"(?<=[( ])(?:[a-z_]\w*|\[[\w, ]+\]): ", "", text) if "fn " in text else text


def sections(page: str) -> dict[str, str]:
    """The parts of a page by the ids of their headings. What precedes those is under ""."""
    parts = re.split(r'<h2 id="([\w-]+)" class="[^"]*section-header', page)
    return {"": parts[0], **dict(zip(parts[1::2], parts[2::2]))}


def members(kind: str, page: str) -> Iterator[str]:
    parts = sections(page.partition('id="main-content"')[2])
    declaration = re.findall(r'<pre class="rust item-decl">(.*?)</pre>', parts[""], re.DOTALL)[0]
    if kind not in ("struct", "enum", "trait"):
        # A constant's value is no part of its type.
        text = plain(declaration)
        yield text.partition(" = ")[0] if kind == "constant" else text.removesuffix(";")
        return
    yield plain(re.split(r"\s\{|\(|;$", re.sub(r"<[^>]*>", "", declaration))[0])

    fields = re.findall(r'<span id="structfield\..*?<code>(.*?)</code>', parts.get("fields", ""))
    yield from (f"field {plain(field)}" for field in fields)
    variants = parts.get("variants", "").split('<section id="variant.')[1:]
    for variant in variants:
        header = re.findall(HEADER, variant, re.DOTALL)[0]
        fields = re.findall(r'<span id="variant\..*?<code>(.*?)</code>', variant)
        yield f"variant {plain(header)}"
        yield from (f"variant {plain(header)} field {plain(field)}" for field in fields)
        if fields and "#[non_exhaustive]" not in header:
            yield f"variant {plain(header)} has exactly {len(fields)} fields"
    # To these nothing can be added without breaking a user's code.
    is_open = re.search(r"^(<code>)?(<[^>]*>)*#\[non_exhaustive\]", declaration)
    if kind == "enum" and not is_open:
        yield f"has exactly {len(variants)} variants"
    elif kind == "struct" and not is_open and "private field" not in declaration:
        yield f"has exactly {len(fields)} fields"
    elif kind == "trait":
        required = re.findall(HEADER, parts.get("required-methods", ""), re.DOTALL)
        yield f"requires exactly {len(required)} methods"

    for part in ("implementations", "required-methods", "provided-methods"):
        for header in map(plain, re.findall(HEADER, parts.get(part, ""), re.DOTALL)):
            if not header.startswith("impl"):
                yield header if "fn " in header else header.partition(" = ")[0]
    for part in ("trait-implementations", "synthetic-implementations"):
        for header in map(plain, re.findall(HEADER, parts.get(part, ""), re.DOTALL)):
            is_automatic = part.startswith("synthetic")
            if is_automatic and re.search(r" (Send|Sync) for", header):
                yield header
            elif not is_automatic and not UNPROMISED_TRAITS.search(header):
                yield from re.findall(r"^(?:impl|type)\b.*", header)


def promises(folder: Path) -> Iterator[str]:
    for crate in CRATES:
        manifest = tomllib.loads((ROOT / crate.replace("_", "-") / "Cargo.toml").read_text("utf-8"))
        features = manifest.get("features", {})
        yield from (f"{crate}: feature {name}" for name in features if name != "tampering")
        yield from (f"{crate}: default feature {name}" for name in features.get("default", []))
        index = (folder / crate / "all.html").read_text("utf-8")
        for link in re.findall(r'<li><a href="([^"#]*\.html)"', index):
            *modules, file = link.split("/")
            kind, name, _ = file.split(".")
            path = "::".join([crate, *modules, name])
            page = (folder / crate / link).read_text("utf-8")
            yield from (f"{path}: {member}" for member in members(kind, page))


def main() -> int:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    now = set(promises(Path(sys.argv[1])))
    if len(sys.argv) == 2:
        print(*sorted(now), sep="\n")
        return 0
    listed = set(Path(sys.argv[2]).read_text("utf-8").splitlines())
    for promise in sorted(listed - now):
        print(f"no longer holds: {promise}")
    print(f"{len(listed & now)} of {len(listed)} promises hold, and {len(now - listed)} are new")
    return 0 if listed and listed <= now else 1


if __name__ == "__main__":
    sys.exit(main())
