#!/usr/bin/env python3
"""Holds a header to what an earlier release's header has promised.

abi.py record HEADER       prints its declarations as abidw sees them
abi.py check HEADER OLD_HEADER OLD_DECLARATIONS

The library has no debug information that describes C types, so abidiff looks at a probe that is
compiled from the header. Constants, and layouts on microcontrollers, are left to the compilers.
"""

import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

COMPILERS = [
    ["cc"],
    ["arm-none-eabi-gcc", "-mcpu=cortex-m0", "-mthumb"],
    ["riscv64-unknown-elf-gcc", "-march=rv32imac", "-mabi=ilp32"],
]


@dataclass
class Struct:
    fields: list[str]
    # Its body, in one piece for each field.
    declarations: list[str]
    # It starts with its size, or only the library makes one.
    may_grow: bool


def without_comments(text: str) -> str:
    return re.sub(r"///.*", "", text)


class Header:
    def __init__(self, text: str) -> None:
        self.text = text
        self.structs: dict[str, Struct] = {}
        definition = r"((?:^///.*\n)*)^(?:struct|union) (\w+) \{\n((?:.*\n)*?)\};"
        for comment, name, body in re.findall(definition, self.text, re.MULTILINE):
            declarations = re.findall(r"(?: *///.*\n)*[^;]*;\n", body)
            fields = [re.findall(r"\(\*(\w+)\)|(\w+)(?:\[\w+\])?;", without_comments(it))[0] for it in declarations]
            names = [pointer or plain for pointer, plain in fields]
            is_ours = "Only the library makes one" in comment.replace("\n/// ", " ")
            self.structs[name] = Struct(names, declarations, names[0] == "size" or is_ours)

        self.constants = re.findall(r"^#define (REBECA_\w+) -?\d", self.text, re.MULTILINE)
        # Each function, with the features that it needs.
        self.functions: dict[str, set[str]] = {}
        features: set[str] = set()
        for line in self.text.splitlines():
            if line.startswith(("#if ", "#endif")):
                features = set(re.findall(r"REBECA_HAS_\w+", line))
            elif found := re.match(r"(?!typedef)\w[\w ]* \*?(rebeca_\w+)\(", line):
                self.functions[found[1]] = features


def run(command: list[str], folder: Path) -> str:
    """Gives its output if it fails."""
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return "" if result.returncode == 0 else result.stdout + result.stderr or f"{command[0]} has failed"


def build_probe(header: Header, folder: Path) -> None:
    (folder / "rebeca.h").write_text(header.text)
    lines = [f"__typeof__({name}) *probe_{name};" for name in header.functions]
    lines += [f"{name} *probe_{name};" for name in header.structs]
    (folder / "probe.c").write_text('#include "rebeca.h"\n' + "\n".join(lines))
    subprocess.run(["cc", "-g", "-shared", "-fPIC", "probe.c", "-o", "probe.so"], cwd=folder, check=True)


def changed_declarations(new: Header, old: Header, declarations: Path, folder: Path) -> str:
    """Cuts off what structs have gained. Told to allow for that, abidiff overlooks all else about them."""
    text = new.text
    for name, was in old.structs.items():
        if was.may_grow and (now := new.structs.get(name)):
            start = f"struct {name} {{\n"
            text = text.replace(start + "".join(now.declarations), start + "".join(now.declarations[: len(was.fields)]))
    build_probe(Header(text), folder)
    return run(["abidiff", "--no-added-syms", "--no-architecture", str(declarations.resolve()), "probe.so"], folder)


def changed_layouts(new: Header, old: Header, folder: Path) -> str:
    """Compiles both headers side by side, the old one under other names."""
    claims = [(f"{name} == OLD_{name}", f"{name} has another value") for name in old.constants]
    for name, struct in old.structs.items():
        claims.append((f"sizeof({name}) {'>=' if struct.may_grow else '=='} sizeof(old_{name})", f"{name} has another size"))
        for field in struct.fields:
            same = f"offsetof({name}, {field}) == offsetof(old_{name}, {field})"
            claims.append((f"{same} && END({name}, {field}) == END(old_{name}, {field})", f"{name}.{field} has moved"))
    for name, struct in new.structs.items():
        if struct.fields[0] == "size":
            cause = f"{name} ends in padding, where a later field would read garbage"
            claims.append((f"END({name}, {struct.fields[-1]}) == sizeof({name})", cause))

    renamed = re.sub(r"\bREBECA_", "OLD_REBECA_", re.sub(r"\brebeca_", "old_rebeca_", old.text))
    (folder / "rebeca.h").write_text(new.text)
    (folder / "old.h").write_text(renamed)
    (folder / "layouts.c").write_text(
        '#include "rebeca.h"\n#include "old.h"\n'
        "#define END(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))\n"
        + "".join(f'_Static_assert({claim}, "{cause}");\n' for claim, cause in claims)
    )
    options = ["-ffreestanding", "-fsyntax-only", "-fno-diagnostics-show-caret", "layouts.c"]
    failures = ((compiler[0], run([*compiler, *options], folder)) for compiler in COMPILERS)
    return "".join(f"With {compiler}:\n{output}" for compiler, output in failures if output)


def changed_features(new: Header, old: Header) -> str:
    return "".join(
        f"{name} now needs {feature}\n"
        for name, needed in old.functions.items()
        for feature in new.functions.get(name, set()) - needed
    )


def main() -> None:
    action, *files = sys.argv[1:]
    new = Header(Path(files[0]).read_text())
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        if action == "record":
            build_probe(new, folder)
            options = ["--no-corpus-path", "--no-comp-dir-path", "--no-show-locs", "--no-architecture"]
            subprocess.run(["abidw", *options, "probe.so"], cwd=folder, check=True)
            return
        old = Header(Path(files[1]).read_text())
        breaks = changed_declarations(new, old, Path(files[2]), folder)
        if breaks := breaks + changed_layouts(new, old, folder) + changed_features(new, old):
            sys.exit(f"{breaks}\n{files[0]} breaks programs that were built with {files[1]}.")


if __name__ == "__main__":
    main()
