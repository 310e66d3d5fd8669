"""What the pages describe: the command, the library, the header and the Makefile."""

import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from page import ROOT, Fault

PKG_CONFIG = """Name: rebeca
Description: The library under test
Version: 0
Cflags: -I{0}/include
Libs: -L{0}/lib -lrebeca
"""


def run(*command, statuses=(0,), **options) -> str:
    """Its output, if it ends with one of `statuses`."""
    result = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, timeout=120, **options
    )
    if result.returncode not in statuses:
        raise Fault(f"{Path(command[0]).name} exits with {result.returncode}:\n{result.stdout}{result.stderr}")
    return result.stdout


class Product:
    """Lays it out under `home`/.local, as `make install PREFIX=~/.local` would."""

    def __init__(self, home: Path, command: Path, libraries: Path, header: Path, gateways: Path):
        self.home, self.gateways = home, gateways
        self.prefix = home / ".local"
        self.command = self.prefix / "bin/rebeca"
        links = {self.command: command, self.prefix / "include/rebeca.h": header}
        links[self.prefix / "include/rebeca.hpp"] = ROOT / "include/rebeca.hpp"
        for pattern in ["librebeca.*", "pkgconfig", "cmake"]:
            links |= {self.prefix / "lib" / each.name: each for each in libraries.glob(pattern)}
        for link, target in links.items():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(target)
        # Cargo's own folder has none.
        if not (libraries / "pkgconfig").exists():
            (self.prefix / "lib/pkgconfig").mkdir()
            (self.prefix / "lib/pkgconfig/rebeca.pc").write_text(PKG_CONFIG.format(self.prefix))
            (self.prefix / "lib/cmake/rebeca").mkdir(parents=True)
            shutil.copy(ROOT / "packaging/rebeca-config.cmake", self.prefix / "lib/cmake/rebeca")

        self.link_flags = [f"-L{self.prefix}/lib", "-lrebeca", f"-Wl,-rpath,{self.prefix}/lib"]
        self.environment = {
            "HOME": str(home),
            "LC_ALL": "C.UTF-8",
            "PATH": f"{self.prefix}/bin:{gateways}:{ROOT}/build/tools/bin:{os.environ['PATH']}:/usr/sbin:/sbin",
            "PKG_CONFIG_PATH": f"{self.prefix}/lib/pkgconfig",
            "LD_LIBRARY_PATH": f"{self.prefix}/lib",
        }
        headers = header.read_text() + (ROOT / "include/rebeca.hpp").read_text()
        self.names = set(re.findall(r"\w+", re.sub(r"//[^\n]*|/\*.*?\*/", "", headers, flags=re.DOTALL)))

    def check_words(self, words: list[str]) -> None:
        """The subcommands and options of `rebeca`, or the targets and variables of `make`, exist."""
        if words[:1] == ["rebeca"]:
            self.check_options(words[1:])
        elif words[:1] == ["make"]:
            check_make(words[1:])

    def check_options(self, words: list[str]) -> None:
        path: tuple[str, ...] = ()
        for word in words:
            if "\nCommands:" not in help_of(self.command, path) or not re.fullmatch(r"[a-z]+", word):
                break
            path += (word,)
        for option in re.findall(r"(?<![\w'\"-])--[a-z][a-z-]*", " ".join(words)):
            if not re.search(rf"{option}(?![a-z-])", help_of(self.command, path)):
                raise Fault(f"`{' '.join(('rebeca', *path))}` has no option {option}")


@cache
def help_of(command: Path, path: tuple[str, ...]) -> str:
    return run(command, *path, "--help")


@cache
def rules_in(folder: str) -> str:
    """make's database. It is asked for a target that does not exist, so that nothing is made."""
    environment = {"PATH": os.environ["PATH"], "LC_ALL": "C"}
    return run("make", "-C", ROOT / folder, "-Rrp", "no such target", statuses=(2,), env=environment)


def check_make(words: list[str]) -> None:
    folder = "."
    if words[:1] == ["-C"]:
        folder, words = words[1], words[2:]
    for word in words:
        variable, is_setting, _ = word.partition("=")
        if is_setting:
            if not re.search(rf"\b{re.escape(variable)}\b", rules_in(folder)):
                raise Fault(f"the Makefile has no variable {variable}")
        elif re.fullmatch(r"[a-z][\w/-]*", word):
            name = re.sub(r"[A-Z]+", r"\\w+", re.escape(word))
            if not re.search(rf"(?<!# Not a target:\n)^{name}:", rules_in(folder), re.MULTILINE):
                raise Fault(f"the Makefile has no target {word}")
