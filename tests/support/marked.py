"""Both sides of many small changes, each written once and given a folder of one repository.

A line that ends in `#-` is only at the base, and one that ends in `#+` only at the head. `$` stands
for the name of the case, which keeps its names apart from those of the others.
"""

import posixpath
import re


def sides(cases):
    """From `{case: {path: text}}`. A file with no line left is absent from that side."""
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
