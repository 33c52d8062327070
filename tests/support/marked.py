"""Marks in a test's files: what differs between the sides, and what must be reported."""

import posixpath
import re
import textwrap


def marked_lines(texts):
    """The files without their `#!` marks, and the path and line of each mark."""
    files = {path: textwrap.dedent(text).lstrip("\n") for path, text in texts.items()}
    marks = {
        (path, number)
        for path, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        if line.endswith("  #!")
    }
    return {path: text.replace("  #!\n", "\n") for path, text in files.items()}, marks


def two_sides(files):
    """The base and the head of files in which `«old|new»` marks what differs. Empty is absent."""
    base, head = (
        {
            path: re.sub(r"«(.*?)\|(.*?)»", side, textwrap.dedent(text), flags=re.S) or None
            for path, text in files.items()
        }
        for side in (r"\1", r"\2")
    )
    return {path: text for path, text in base.items() if text}, head


def sides(cases):
    """The base and the head of `{case: {path: text}}`, with a folder for each case.

    A line that ends in `#-` is only at the base, and one that ends in `#+` only at the head. A file
    with no line left is absent. `$` stands for the case, which keeps its names apart from others.
    """
    base, head = {}, {}
    for case, files in cases.items():
        for name, marked in files.items():
            path, text = posixpath.normpath(f"{case}/{name}"), marked.replace("$", case)
            old, new = (_without(text, mark) for mark in "+-")
            if old or not new:
                base[path] = old
            head[path] = new if new or not old else None
    return base, head


def _without(text, mark):
    return re.sub(r" #[+-]$", "", re.sub(rf".* #[{mark}]\n", "", text), flags=re.MULTILINE)
