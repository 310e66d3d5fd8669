"""Gives each snippet that is no program or command to what it is meant for."""

import json
import re
import shutil
from pathlib import Path

from page import ROOT, Fault, Snippet
from product import Product, run


def toml(snippet: Snippet, product: Product, folder: Path) -> None:
    path = folder / f"line-{snippet.line}.toml"
    path.write_text(f"{snippet.marks.get('given', '')}\n{snippet.text}")
    options = {"cwd": folder, "env": product.environment}
    match snippet.marks.get("for", "broker"):
        case "broker":
            # It reads the file as `rebeca run` does, but binds no address and makes no store.
            run(product.command, "explain", "--config", path, statuses=(0, 1, 3), **options)
        case "leaf":
            # It is still dialing when its time is over.
            run("timeout", "1", product.command, "run", "--leaf", path, "--connect", "unix://none", statuses=(124,),
                **options)
        case "vocabulary":
            (folder / "with-vocabulary.toml").write_text(f"vocabulary = '{path.name}'")
            run(product.command, "explain", "--config", "with-vocabulary.toml", **options)
        case "scenario":
            run(product.command, "sim", path, **options)
        case program if program.startswith("./"):
            run(folder / program, path, **options)
        case gateway:
            run(product.gateways / gateway, "--check", path, **options)


def sql(snippet: Snippet, product: Product, folder: Path) -> None:
    """One to a line. An indented line continues the one above."""
    for text in re.split(r"\n(?=\S)", snippet.text.strip()):
        if snippet.marks.get("for") == "patterns":
            run(product.command, "match", "--pattern", text, "/dev/null", statuses=(1,))
        else:
            run(product.command, "compile", "--", text)


def json_values(snippet: Snippet, product: Product, folder: Path) -> None:
    for text in re.split(r"\n(?=[\[{])", snippet.text):
        json.loads(text)


def cmake(snippet: Snippet, product: Product, folder: Path) -> None:
    """Configures it, with the installed package and a firmware archive's folder in third_party/rebeca."""
    project = folder / f"cmake-{snippet.line}"
    (project / "third_party/rebeca").mkdir(parents=True)
    shutil.copy(ROOT / "rebeca-ffi/firmware/rebeca.cmake", project / "third_party/rebeca")
    text = f"{snippet.marks.get('given', '')}\n{snippet.text}"
    if "project(" not in text:
        text = f"cmake_minimum_required(VERSION 3.16)\nproject(snippet C)\n{text}"
    (project / "CMakeLists.txt").write_text(text)
    for source in re.findall(r"\w+\.c\b", text):
        (project / source).touch()
    run("cmake", "-Werror=dev", "-S", project, "-B", project / "out", "-DCMAKE_C_COMPILER_FORCED=ON",
        f"-DCMAKE_PREFIX_PATH={product.prefix}")


def hex_bytes(snippet: Snippet, product: Product, folder: Path) -> None:
    """A line has a sender such as `1>`, if any, then bytes, and after two spaces a remark."""
    streams: dict[str, bytes] = {}
    for line in snippet.text.splitlines():
        sender, data = re.findall(r"^(\w*[<>] |) *(.*?)(?:  |$)", line)[0]
        streams[sender] = streams.get(sender, b"") + bytes.fromhex(data)
    if "code of" in snippet.marks:
        array = run(product.command, "compile", snippet.marks["code of"]).partition("{")[2]
        code = bytes.fromhex("".join(re.findall(r"0x(\w\w)", array)))
        if streams != {"": code}:
            raise Fault(f"its code is {code.hex(' ')}")
        return
    if "tested by" not in snippet.marks:
        raise Fault("bytes need `code of` or `tested by`")
    for sender, rest in streams.items():
        while rest:
            if not 0 < rest[0] < min(len(rest), 0x80):
                raise Fault(f"the bytes of `{sender}` are no whole frames")
            rest = rest[1 + rest[0] :]


def text(snippet: Snippet, product: Product, folder: Path) -> None:
    """A diagram, a table, or the synopsis of a command."""
    for line in snippet.text.splitlines():
        if line.startswith("$ "):
            raise Fault("commands with their output belong in a `console` fence")
        if line.startswith("rebeca "):
            product.check_words(line.split())


def excerpt(snippet: Snippet) -> None:
    """Its lines are in a file that another test builds or runs, in that order."""
    source = (line.strip() for line in (ROOT / snippet.marks["from"]).read_text().splitlines())
    for line in filter(None, map(str.strip, snippet.text.splitlines())):
        if line not in source:
            raise Fault(f"{snippet.marks['from']} does not go on with: {line}")


CHECKS = {"toml": toml, "sql": sql, "json": json_values, "cmake": cmake, "hex": hex_bytes, "text": text}
