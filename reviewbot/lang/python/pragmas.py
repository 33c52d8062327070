"""Comments that tell a linter to let something pass."""

import re
from collections.abc import Collection

# What linters and type checkers call each fault.
UNDEFINED = ("F821", "E0602", "undefined-name", "undefined-variable", "name-defined")
UNBOUND = (
    *UNDEFINED,
    *("F823", "E0601", "E0606", "used-before-assignment", "possibly-used-before-assignment"),
    *("possibly-undefined", "unbound-name", "reportPossiblyUnboundVariable"),
)
REDEFINED = ("F811", "F601", "F602", "PIE794", "function-redefined", "duplicate-key", "no-redef")
UNUSED_ARGUMENT = ("ARG001", "ARG002", "ARG003", "ARG004", "W0613", "unused-argument")
# How a comment or a help text says that an option or a parameter has no effect.
INERT = re.compile(
    r"deprecat|ignored|unused|not used|no effect|no-?op\b|no longer|compatib|reserved|placeholder"
    r"|not yet|suppress",
    re.IGNORECASE,
)
_CODES = r"noqa(?::\s*([A-Z]+\d+(?:[,\s]+[A-Z]+\d+)*))?"
_NOQA = re.compile(rf"#\s*{_CODES}", re.IGNORECASE)
_FOR_THE_FILE = re.compile(rf"#\s*(?:ruff|flake8):\s*{_CODES}", re.IGNORECASE)
_BY_NAME = re.compile(r"#\s*(?:pylint:\s*disable\s*=|(?:type|pyright|ruff):\s*ignore\[)([\w, -]+)")
# Only what this finds on a line allows anything, so that all of it can be taken out again.
PRAGMA = re.compile(
    r"#[ \t]*(?:(?:(?:ruff|flake8):\s*)?noqa(?::\s*[A-Z]+\d+(?:[,\s]+[A-Z]+\d+)*)?"
    r"|pylint:\s*disable\s*=[\w, -]+|(?:type|pyright|ruff):\s*[\w-]+\[[\w, -]+\]"
    r"|(?:ruff:\s*)?isort:\s*\w+|fmt:\s*\w+|yapf:\s*\w+)",
    re.IGNORECASE,
)


def without_pragmas(line: str) -> str:
    """What follows one stays a comment, or stays in its string."""
    while PRAGMA.search(line):
        line = PRAGMA.sub("#", line)
    return line.rstrip("# \t")


def is_for_many_lines(comment: str) -> bool:
    return bool(re.search(r"(ruff|flake8):\s*(noqa|disable|file)|:\s*(off|skip_file)", comment))


def allows(comment: str, checks: Collection[str]) -> bool:
    return line_allows(comment, checks) or _names_any(_FOR_THE_FILE.findall(comment), checks)


def line_allows(line: str, checks: Collection[str]) -> bool:
    pragmas = " ".join(PRAGMA.findall(line))
    return _names_any([*_NOQA.findall(pragmas), *_BY_NAME.findall(pragmas)], checks)


def file_allows(source: str, checks: Collection[str]) -> bool:
    pragmas = filter(None, map(PRAGMA.match, source.split("\n")))
    return _names_any(
        [codes for each in pragmas for codes in _FOR_THE_FILE.findall(each[0])], checks
    )


def _names_any(lists: list[str], checks: Collection[str]) -> bool:
    return any(not each or set(re.split(r"[,\s]+", each)) & set(checks) for each in lists)
