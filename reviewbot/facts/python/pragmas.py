"""Comments that tell a linter to let something pass."""

import re
from collections.abc import Collection

_CODES = r"noqa(?::\s*([A-Z]+\d+(?:[,\s]+[A-Z]+\d+)*))?"
_ON_LINE = re.compile(rf"#\s*{_CODES}", re.IGNORECASE)
_ON_FILE = re.compile(rf"^#\s*(?:ruff|flake8):\s*{_CODES}", re.IGNORECASE | re.MULTILINE)
_BY_NAME = re.compile(r"#\s*(?:pylint:\s*disable\s*=|(?:type|pyright|ruff):\s*ignore\[)([\w, -]+)")


def line_allows(line: str, checks: Collection[str]) -> bool:
    """`checks` are the codes and names that linters and type checkers have for one fault."""
    return _names_any([*_ON_LINE.findall(line), *_BY_NAME.findall(line)], checks)


def file_allows(source: str, checks: Collection[str]) -> bool:
    return _names_any(_ON_FILE.findall(source), checks)


def _names_any(lists: list[str], checks: Collection[str]) -> bool:
    return any(not each or set(re.split(r"[,\s]+", each)) & set(checks) for each in lists)
