"""Prints a public header with its ordinary comments in Doxygen's form.

Usage: doxygen_filter.py HEADER

The comments are plain text, with `code` in backquotes and lists whose items start with "- ".
The first one describes the header. A comment on lines of its own describes every declaration from
there to the next blank line or comment, and one at the end of a line describes that line.
"""

import html
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SIZE_MEMBER = "The sizeof this struct, which may grow at its end; see nd/api.h."


def split(header: str) -> Iterator[str]:
    """Blank lines, comments and lines of code, each joined with the lines that continue it."""
    piece = ""
    for line in header.splitlines():
        piece += line + "\n"
        code = re.sub(r"/\*.*?\*/", "", piece, flags=re.DOTALL)
        if "/*" not in code and code.count("(") == code.count(")") and not line.endswith("\\"):
            yield piece.strip()
            piece = ""


def text_of(comment: str) -> str:
    return re.sub(r"^ *\* ?", "", comment[2:-2].strip(), flags=re.MULTILINE)


def doxygen_comment(*paragraphs: str, command: str = "") -> str:
    text = html.escape("\n\n".join(filter(None, paragraphs)), quote=False)
    text = re.sub(r'[\\@#%$"]', r"\\\g<0>", text)
    text = re.sub(r"`([^`]+)`", r"<tt>\1</tt>", text)
    return "\n * ".join([f"/** {command}", *text.splitlines()]) + "\n */\n" if text else ""


def describe(code: str, shared: str, remark: str) -> str:
    if code == "size_t size;" and not remark:
        remark = SIZE_MEMBER
    comment = doxygen_comment(shared, remark)
    if code.startswith("enum {") and code.endswith("};"):
        return code.replace("{", "{" + comment)
    if re.fullmatch(r"[^(){}]*;", code):
        code = code.replace(",", "," + comment)
    return comment + code


def op_enumerators() -> Iterator[str]:
    """The values of nd_op that ND_OP_TABLE makes, each described by its row."""
    table = Path("nd/plugin/op_table.h").read_text("utf-8")
    for row in re.findall(r"^ +X\((.*?)\)", table, re.MULTILINE):
        constant, value, name, arity, typing, kinds = map(str.strip, row.split(","))
        text = f"The element-wise op `{name}`, of arity {arity}, for {kinds}. "
        text += f"Its result follows ND_TYPING_{typing}."
        yield f"{doxygen_comment(text)}ND_OP_{constant} = {value},"


def convert(header: str) -> Iterator[str]:
    pieces = split(header)
    yield doxygen_comment(text_of(next(pieces)), command="@file")
    shared = ""
    for piece in pieces:
        if piece.startswith("/* clang-format"):
            continue
        if not piece or piece.startswith("/*"):
            shared = text_of(piece)
        elif piece == "ND_OP_TABLE(ND_OP_VALUE)":
            yield from op_enumerators()
        elif re.match(r"}|#(?!define)", piece):
            yield piece
        elif piece.startswith("#"):
            yield doxygen_comment(shared) + piece
        else:
            code, start, rest = piece.partition("/*")
            yield describe(code.strip(), shared, text_of(start + rest))
            if code.rstrip().endswith("{"):
                shared = ""


if __name__ == "__main__":
    print(*convert(Path(sys.argv[1]).read_text("utf-8")), sep="\n")
