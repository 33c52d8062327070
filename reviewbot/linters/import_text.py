"""Import statements, found without parsing. Text in a string that looks like one counts too."""

import re

_STATEMENT = r"[ \t]*(?:import|from)[ \t](?:[^\n(\\#]|\\\n?|\((?:[^)#]|#.*)*+\))*+.*"
_IMPORT = re.compile(rf"^{_STATEMENT}", re.MULTILINE)
# A sorter also sets the blank lines after a block, by the kind of statement that follows.
_WITH_SURROUNDINGS = re.compile(
    rf"\n{_STATEMENT}(?:\n[ \t]*(?:#.*)?$)*+(?=(\n[ \t]*(?:@|\w*))|)|#[ \t]*(?:isort|ruff):.*",
    re.MULTILINE,
)


def import_layout(source: str) -> list[str]:
    """All that a sorter looks at: where this is the same, so is its verdict."""
    layout, source = [], f"\n{source}"  # `re` skips ahead to a newline, but not to a `^`
    for match in _WITH_SURROUNDINGS.finditer(source):
        above = source[max(source.rfind("\n", 0, match.start()), 0) : match.start()]
        layout += [above if above.strip()[:1] in ("", "#") else "code", match[0], match[1] or ""]
    return layout


def imported_paths(source: str) -> set[str]:
    """`a/b` and `a/b/c` for `from a.b import c`. Relative imports are left out."""
    paths: set[str] = set()
    for statement in _IMPORT.findall(source):
        words = re.findall(r"[\w.]+", re.sub(r"#.*|\bas\s+\w+", "", statement))
        if words[0] == "import":
            paths.update(words[1:])
        elif words[2:3] == ["import"]:
            paths.update([words[1], *(f"{words[1]}.{name}" for name in words[3:])])
    return {path.replace(".", "/") for path in paths if all(path.split("."))}
