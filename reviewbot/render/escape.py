"""Keep text from the reviewed repository as text, in a terminal and in Markdown."""

import re

# Control codes, line separators, direction overrides, and bytes that were not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_CODE_SPAN = re.compile(r"`([^`]+)`")
# GitHub acts on mentions, references, addresses and emoji wherever they stand outside code.
_LIVE = re.compile(r"((?:https?://|www\.)\S+|@[\w/-]+|(?:#|\bGH-)\d+|:[a-z0-9_+-]+:)", re.I)
_MARKUP = re.compile(r"[\\*\[\]<>~&$]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(\d*)([#+=/.)-])")


def printable(text: str) -> str:
    """One line on which nothing is hidden and nothing moves the cursor."""
    shown = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
    return shown.replace("##[", "##\\[")  # a CI runner takes this for a command anywhere in a log


def harmless_in_a_log(text: str) -> str:
    """A CI runner takes a line that starts with two colons for a command, even after spaces."""
    return re.sub(r"^([^\S\n]*:)(?=:)", r"\1 ", text, flags=re.MULTILINE)


def inline(text: str) -> str:
    """Report text as Markdown: its code spans stay, and all else is literal."""
    pieces = []
    for index, piece in enumerate(_CODE_SPAN.split(printable(text).strip())):
        if index % 2:
            pieces.append(f"`{piece}`")
            continue
        for position, part in enumerate(_LIVE.split(piece.replace("`", "'"))):
            pieces.append(f"`{part}`" if position % 2 else _MARKUP.sub(r"\\\g<0>", part))
    # Two spans that touch would read as one with a longer delimiter.
    joined = "".join(pieces).replace("``", "` `")
    return _BLOCK_START.sub(lambda match: f"{match[1]}\\{match[2]}", joined)


def cell(markdown: str) -> str:
    """In a table a pipe ends the cell, even inside code."""
    return markdown.replace("|", "\\|")


def fenced(lines: list[str], language: str) -> str:
    # Some bots take any line that begins with a slash for a command, even in a fence.
    body = "\n".join(" " * line.startswith("/") + printable(line) for line in lines)
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", body)), default=0))
    return f"{fence}{language}\n{body}\n{fence}"
