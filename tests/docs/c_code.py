"""Compiles snippets of C and C++ against the header."""

import re
from collections.abc import Iterator
from pathlib import Path

from page import Page, Snippet
from product import Product, run

COMPILERS = {"c": ["cc", "-x", "c", "-std=c99"], "cpp": ["c++", "-x", "c++", "-std=c++17"]}
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
# A fragment does not show what uses the things that it defines.
UNUSED = [f"-Wno-unused-{what}" for what in ["variable", "parameter", "function", "but-set-variable"]]
PRELUDE = Path(__file__).with_name("prelude.h")
FUNCTION = re.compile(r"(?!(?:if|for|while|switch)\b)\w[\w *]*[ *](\w+)\([^;{]*\) \{")
NO_CODE = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""", re.DOTALL)


def is_program(snippet: Snippet) -> bool:
    return "int main(" in snippet.text


def build(page: Page, snippet: Snippet, product: Product, program: Path) -> None:
    source = program.with_suffix(".source")
    source.write_text(f'#line {snippet.line + 1} "{page.path}"\n{snippet.text}')
    run(*COMPILERS[snippet.language], *WARNINGS, f"-I{product.prefix}/include", source, "-o", program,
        *product.link_flags)


def pieces_of(text: str) -> Iterator[tuple[int, str]]:
    """The outermost statements and definitions, each with the number of lines above it."""
    piece, start = "", 0
    for number, line in enumerate(text.splitlines(keepends=True), 1):
        piece += line
        code = NO_CODE.sub("", piece).strip()
        is_closed = code.count("{") == code.count("}") and code.count("(") == code.count(")")
        if is_closed and not code.endswith("\\") and (code[:1] in "#" or code[-1] in ";}"):
            yield start, piece
            piece, start = "", number
    yield start, piece


def check_fragments(page: Page, language: str, fragments: list[Snippet], product: Product, folder: Path) -> None:
    """Functions and types go to the top. The rest of each fragment is a block within that of the one before, so it
    sees the earlier variables, and may declare them anew."""
    prelude, top, body = PRELUDE.read_text(), "", ""
    for fragment in fragments:
        body += "{\n"
        for start, piece in [*pieces_of(fragment.marks.get("given", "") + "\n"), *pieces_of(fragment.text)]:
            placed = f'#line {fragment.line + 1 + start} "{page.path}"\n{piece}\n'
            if function := FUNCTION.match(piece):
                # It takes the place of the prelude's function of that name.
                prelude = re.sub(rf".* {function[1]}[(;].*", "", prelude)
                top += placed
            elif re.match(r"#include|typedef |enum |struct \w+ \{", piece):
                top += placed
            elif macro := re.match(r"#define (\w+)", piece):
                body += f"#undef {macro[1]}\n{placed}"
            else:
                body += placed
    source = folder / f"fragments.{language}"
    source.write_text(f"{prelude}{top}void fragments(void) {{\n{body}{'}' * len(fragments)}}}\n")
    run(*COMPILERS[language], *WARNINGS, *UNUSED, f"-I{product.prefix}/include", f"-I{folder}", "-fsyntax-only", source)


def filters_in(snippet: Snippet) -> list[str]:
    return re.findall(r'subscribe(?:_with)?\((?:broker, )?"([^"]*[ =<>][^"]*)",', snippet.text)
