"""Reads from a GNU link map what librebeca.a adds to an image."""

import re
from typing import NamedTuple

LIBRARY = "librebeca.a("


class Piece(NamedTuple):
    """An input section as it lies in the image."""

    output: str
    name: str
    address: int
    size: int
    file: str


def library_files(text):
    """The archive's object, and the members of libgcc that the image would lack without it."""
    users: dict[str, set[str]] = {}
    for line in text.split("Cross Reference Table")[1].splitlines()[3:]:
        if line[:1].strip():
            definer = line.split()[-1]
            users.setdefault(definer, set())
        elif line.strip():
            users[definer].add(line.strip())
    own = {file for file in users if ".a(" not in file}
    while more := {file for file in users if LIBRARY not in file and users[file] & own} - own:
        own |= more
    return users.keys() - own


def pieces(text):
    """Every input section in flash or RAM. Padding counts for the one that it aligns."""
    layout = text.split("Linker script and memory map")[1].split("\nOUTPUT(")[0]
    pattern = r"^(\.\S+)|^ (\.\S+|COMMON|\*fill\*)\s+0x(\w+) +0x(\w+) *(\S*)"
    found: list[Piece] = []
    padding = 0
    for match in re.finditer(pattern, layout, re.MULTILINE):
        if match[1]:
            output, padding = match[1], 0
        elif match[2] == "*fill*":
            padding = int(match[4], 16)
        else:
            address = int(match[3], 16) - padding
            # The map gives merged strings the size that they had before.
            if found and found[-1].output == output:
                found[-1] = found[-1]._replace(size=min(found[-1].size, address - found[-1].address))
            found.append(Piece(output, match[2], address, int(match[4], 16) + padding, match[5]))
            padding = 0
    return found
