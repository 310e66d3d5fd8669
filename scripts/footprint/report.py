#!/usr/bin/env python3
"""Prints the library's share of the Cortex-M3 images, and lists what takes it in SET.sizes."""

import argparse
import re
import sys
from collections import Counter
from pathlib import Path

sys.dont_write_bytecode = True
import callgraph
import linkmap

KIB = 1024
TARGETS = {
    "device": {"Flash": 18 * KIB, "RAM": 4 * KIB, "Stack": 1 * KIB},
    "router": {"Flash": 48 * KIB, "RAM": 16 * KIB, "Stack": 2 * KIB},
}


class Image:
    def __init__(self, folder, name):
        text = (folder / f"{name}.map").read_text()
        files, everything = linkmap.library_files(text), linkmap.pieces(text)
        ours = [piece for piece in everything if piece.file in files]
        self.flash = [piece for piece in ours if piece.output in (".text", ".data")]
        self.ram = [piece for piece in ours if piece.output in (".data", ".bss")]
        # The application's, but given to the library.
        self.ram += [piece for piece in everything if piece.name.startswith(".bss.rebeca_")]
        self.functions = callgraph.functions(folder / f"{name}.elf")
        archive = folder.parent / "lib" / name / "thumbv7m-none-eabi" / "librebeca.a"
        taken = callgraph.sections_pointed_to(archive)
        pointed_to = {self.function_in(piece) for piece in ours if piece.name in taken}
        stacks = callgraph.Stacks(pointed_to)
        calls = filter(None, map(self.function_in, self.flash))
        self.calls = {f.name: stacks.deepest(f) for f in calls if re.fullmatch(r"rebeca_\w+", f.name)}

    def function_in(self, piece):
        addresses = range(piece.address, piece.address + piece.size)
        starts = (self.functions[at] for at in addresses if at in self.functions)
        return next(starts, None) if piece.name.startswith(".text") else None

    def figures(self):
        return {
            "Flash": sum(piece.size for piece in self.flash),
            "RAM": sum(piece.size for piece in self.ram),
            "Stack": max(size for size, _ in self.calls.values()),
        }

    def describe(self, piece):
        """The part of the library that a piece belongs to, and its own name."""
        if linkmap.LIBRARY not in piece.file:
            return "libgcc", Path(piece.file).name
        function = self.function_in(piece)
        if not function:
            return "constants", piece.name
        module = re.search(r"rebeca_core::\w+|\w+(?=::)|OUTLINED", function.name)
        return module[0] if module else "rebeca", function.name

    def listing(self):
        parts = Counter()
        for piece in self.flash:
            parts[self.describe(piece)[0]] += piece.size
        yield "Flash by part"
        yield from (f"{size:7}  {part}" for part, size in parts.most_common())
        yield "\nFlash by function, and its frame"
        for piece in sorted(self.flash, key=lambda piece: -piece.size):
            frame = getattr(self.function_in(piece), "frame", "")
            yield f"{piece.size:7} {frame:5}  {self.describe(piece)[1]}"
        yield "\nRAM"
        yield from (f"{piece.size:7}  {piece.name}" for piece in self.ram)
        yield "\nThe deepest stack of each call"
        for size, chain in sorted(self.calls.values(), key=lambda call: -call[0]):
            yield f"{size:7}  {chain[0].name}"
            yield from (f"{function.frame:14}  {function.name}" for function in chain)


def table(images):
    yield "| Set | Flash | Target | RAM | Target | Stack | Target |"
    yield "|---|--:|--:|--:|--:|--:|--:|"
    for name, image in images.items():
        cells = (f"{size:,} | {TARGETS[name][what]:,}" for what, size in image.figures().items())
        yield f"| `{name}` | {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the images and their maps are")
    arguments = parser.parse_args()
    images = {name: Image(arguments.folder, name) for name in TARGETS}
    for name, image in images.items():
        (arguments.folder / f"{name}.sizes").write_text("\n".join(image.listing()) + "\n")
    print("\n".join(table(images)))
    print(f"\nWhat takes the bytes: {arguments.folder}/{{device,router}}.sizes")


main()
