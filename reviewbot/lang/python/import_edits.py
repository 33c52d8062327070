"""Add an import where isort and ruff would put it."""

import posixpath
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import libcst as cst
from libcst.helpers import get_full_name_for_node

from reviewbot.errors import Unreadable
from reviewbot.lang.locations import folders_above
from reviewbot.repo.snapshot import Snapshot

_STYLE_FILES = ("ruff.toml", ".ruff.toml", ".isort.cfg", "pyproject.toml", "setup.cfg")
_FUTURE, _STANDARD, _THIRD_PARTY, _FIRST_PARTY, _RELATIVE = range(5)


@dataclass(frozen=True)
class Style:
    line_length: int = 88
    sorts_by_module: bool = False  # `import a` and `from b import c` are sorted together


class _Key(NamedTuple):
    section: int
    is_late: bool
    nearness: int  # `..a` comes before `.b`
    folded: str
    is_from: bool
    module: str


def read_style(snapshot: Snapshot, path: str) -> Style:
    """Read loosely, since it only decides the layout of an edit."""
    text = ""
    for folder in folders_above(path):
        for file in (posixpath.join(folder, name) for name in _STYLE_FILES):
            with suppress(Unreadable):
                text += snapshot.text(file) if file in snapshot.entries else ""
    if "[tool.ruff" in text:  # it has taken over from black, whose table often stays behind
        text = re.sub(r"(?ms)^\[tool\.black\].*?(?=^\[|\Z)", "", text)
    length = re.search(r"(?m)^line[-_]length *= *([0-9]{2,3})\b", text)
    by_module = re.search(r"(?im)^[\w.]*force[-_]sort[-_]within[-_]sections *= *true", text)
    return Style(int(length[1]) if length else Style.line_length, bool(by_module))


def with_import(
    tree: cst.Module,
    code: str,
    style: Style,
    is_first_party: Callable[[str], bool] = lambda _: False,
    *,
    inside: Sequence[int] = (),
    tail: int = 0,
) -> cst.Module:
    """Add `code`, which imports one name, to the module or to a block of it.

    `inside` leads to that block, by the index of a statement at each level. The import stays above
    the block's last `tail` statements. ValueError if the block is on one line.
    """
    adder = _Adder(tree, style, is_first_party, tree.default_indent * len(inside))
    new = cst.ensure_type(cst.parse_statement(code), cst.SimpleStatementLine)

    def descend(body: Sequence[cst.BaseStatement], route: Sequence[int]) -> list[cst.BaseStatement]:
        if not route:
            return adder.add(list(body), new, len(body) - tail)
        owner = body[route[0]]
        if not isinstance(block := getattr(owner, "body", None), cst.IndentedBlock):
            raise ValueError("the block is not indented")
        owner = owner.with_changes(body=block.with_changes(body=descend(block.body, route[1:])))
        return [*body[: route[0]], owner, *body[route[0] + 1 :]]

    return tree.with_changes(body=descend(tree.body, inside))


@dataclass(frozen=True)
class _Adder:
    tree: cst.Module
    style: Style
    is_first_party: Callable[[str], bool]
    indent: str

    def add(
        self, body: list[cst.BaseStatement], new: cst.SimpleStatementLine, limit: int
    ) -> list[cst.BaseStatement]:
        wanted = self._key(new)
        assert wanted
        keys = {i: key for i, line in enumerate(body[:limit]) if (key := self._key(line))}
        if wanted.section == _STANDARD:  # nothing has to run before it, so it joins the first block
            first = min(keys, default=0)
            end = next(i for i in range(first, limit + 1) if i not in keys)
            keys = {i: key for i, key in keys.items() if i < end}
        for index, key in keys.items():
            if key == wanted and (joined := self._joined(body[index], new)):
                return [*body[:index], joined, *body[index + 1 :]]

        peers = [i for i, key in keys.items() if key.section == wanted.section]
        if earlier := [i for i in peers if keys[i] <= wanted]:
            return [*body[: earlier[-1] + 1], new, *body[earlier[-1] + 1 :]]
        if peers:
            at = peers[0]
            new = new.with_changes(leading_lines=body[at].leading_lines)  # type: ignore[attr-defined]
            return [*body[:at], new, body[at].with_changes(leading_lines=[]), *body[at + 1 :]]
        start = min(keys, default=int(_is_docstring(body[0])))
        at = max((i + 1 for i, key in keys.items() if key.section < wanted.section), default=start)
        return self._as_section(body, new, at)

    def _as_section(
        self, body: list[cst.BaseStatement], new: cst.SimpleStatementLine, at: int
    ) -> list[cst.BaseStatement]:
        blank = cst.EmptyLine(indent=False)
        rest = body[at:]
        if rest:
            kept = list(rest[0].leading_lines)  # type: ignore[attr-defined]
            while kept and not kept[0].comment:
                kept.pop(0)
            is_definition = isinstance(rest[0], cst.FunctionDef | cst.ClassDef)
            gap = 2 if is_definition and not self.indent else 1
            rest[0] = rest[0].with_changes(leading_lines=[blank] * gap + kept)
        return [*body[:at], new.with_changes(leading_lines=[blank] * bool(at)), *rest]

    def _joined(
        self, line: cst.BaseStatement, new: cst.SimpleStatementLine
    ) -> cst.BaseStatement | None:
        """The line with one more name, if that is how the two are written."""
        line = cst.ensure_type(line, cst.SimpleStatementLine)
        old, added = line.body[0], new.body[0]
        if not (isinstance(old, cst.ImportFrom) and isinstance(added, cst.ImportFrom)):
            return None
        if isinstance(old.names, cst.ImportStar) or isinstance(added.names, cst.ImportStar):
            return None
        names, alias = list(old.names), added.names[0]
        if any(each.asname for each in (*names, alias)):
            return None
        at = sum(_name_key(each) < _name_key(alias) for each in names)
        opening = old.lpar.whitespace_after if old.lpar else None
        if isinstance(opening, cst.ParenthesizedWhitespace):
            names = _inserted_on_own_line(names, at, alias, opening.last_line)
            joined = old.with_changes(names=names)
        else:
            joined = old.with_changes(names=[*names[:at], alias, *names[at:]])
            if len(self.indent + self.tree.code_for_node(joined)) > self.style.line_length:
                joined = self._one_to_a_line(joined, [*names[:at], alias, *names[at:]])
        return line.with_changes(body=[joined, *line.body[1:]])

    def _one_to_a_line(
        self, statement: cst.ImportFrom, names: Sequence[cst.ImportAlias]
    ) -> cst.ImportFrom:
        inner = _line_break(cst.SimpleWhitespace(self.tree.default_indent))
        ends = [*[inner] * (len(names) - 1), _line_break(cst.SimpleWhitespace(""))]
        return statement.with_changes(
            lpar=cst.LeftParen(whitespace_after=inner),
            names=[
                name.with_changes(comma=cst.Comma(whitespace_after=end))
                for name, end in zip(names, ends, strict=True)
            ],
            rpar=cst.RightParen(),
        )

    def _key(self, statement: cst.BaseStatement) -> _Key | None:
        return _key_of(statement, self.is_first_party, self.style.sorts_by_module)


@lru_cache(maxsize=2**12)  # each import that is added asks it of all the others
def _key_of(
    statement: cst.BaseStatement, is_first_party: Callable[[str], bool], sorts_by_module: bool
) -> _Key | None:
    first = statement.body[0] if isinstance(statement, cst.SimpleStatementLine) else None
    if isinstance(first, cst.Import):
        module, level, is_from = first.names[0].evaluated_name, 0, False
    elif isinstance(first, cst.ImportFrom):
        module = (first.module and get_full_name_for_node(first.module)) or ""
        level, is_from = len(first.relative), True
    else:
        return None
    if level:
        section = _RELATIVE
    elif module.partition(".")[0] in sys.stdlib_module_names:
        section = _FUTURE if module == "__future__" else _STANDARD
    else:
        section = _FIRST_PARTY if is_first_party(module) else _THIRD_PARTY
    is_late = is_from and not sorts_by_module
    return _Key(section, is_late, -level, module.lower(), is_from, module)


def _inserted_on_own_line(
    names: list[cst.ImportAlias], at: int, alias: cst.ImportAlias, indent: cst.SimpleWhitespace
) -> list[cst.ImportAlias]:
    """A name's comma holds the line break after it, and any comment on its line."""
    if at < len(names):
        alias = alias.with_changes(comma=cst.Comma(whitespace_after=_line_break(indent)))
        return [*names[:at], alias, *names[at:]]
    last, ending = names[-1], _line_break(indent)
    if isinstance(last.comma, cst.Comma):
        closing = last.comma.whitespace_after
        if isinstance(closing, cst.ParenthesizedWhitespace):
            ending, closing = closing.with_changes(last_line=indent), _line_break(closing.last_line)
        alias = alias.with_changes(comma=cst.Comma(whitespace_after=closing))
    return [*names[:-1], last.with_changes(comma=cst.Comma(whitespace_after=ending)), alias]


def _line_break(indent: cst.SimpleWhitespace) -> cst.ParenthesizedWhitespace:
    return cst.ParenthesizedWhitespace(indent=True, last_line=indent)


def _name_key(alias: cst.ImportAlias) -> tuple[int, str]:
    """Constants, then classes, then the rest."""
    name = alias.evaluated_name
    return (0 if name.isupper() and len(name) > 1 else 1 if name[0].isupper() else 2), name.lower()


def _is_docstring(statement: cst.BaseStatement) -> bool:
    first = statement.body[0] if isinstance(statement, cst.SimpleStatementLine) else None
    return isinstance(first, cst.Expr) and isinstance(
        first.value, cst.SimpleString | cst.ConcatenatedString
    )
