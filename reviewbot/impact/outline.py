"""The names by which an edit of a module may break code elsewhere, judged by text.

A submodule's bump edits hundreds of files, and parsing them all would be most of its review.
Most edits only add, or stay inside a body. Where the text is unclear, any name is at stake.
"""

import ast
import re
from collections.abc import Iterator, Set
from typing import Literal, NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.lang.python.calls import Parameters
from reviewbot.lang.python.module import Function
from reviewbot.lang.python.skim import from_imports
from reviewbot.lang.python.syntax import parse

_BY_POSITION = 12  # later fields are given by keyword
_IMPLICIT = re.compile(r"__\w+__|forward|backward")  # their callers spell the class
_DEFINITION = re.compile(r"(?:@.*\n(?:[ \t)\]}#].*\n)*)*(?:async )?(def|class) (\w+)")
_BLOCK = re.compile(r"(?:if|elif|else|try|except|finally|with|for)\b")
_HEADER_END = re.compile(r":[ \t]*(?:#.*)?$", re.MULTILINE)
_REST = r"(?:.*[(\[,][ \t]*(?:#.*)?\n|[ \t]*#.*\n)*.*"  # of a statement that may span lines
_TUPLE = re.compile(rf"(?:return|yield) (?=[(\[]|[^(\n]*,|.*[)\]], ){_REST}")
_STORE = re.compile(
    r"""self\.(\w+)(?=(?:[:,)][^=\n(]*)? ?=[^=]|,\n)|\(\s*(?:self, )?["'](\w+)["'],"""
)


class _Part(NamedTuple):
    kind: Literal["def", "class", "field", "statement", "unclear"]
    owner: str  # the class that it is in
    name: str
    place: str  # the headers of the blocks around it, and a field's position
    text: str  # of a class, only the header

    @property
    def key(self) -> tuple[str, str, str]:
        return self.kind, self.owner, self.name


def at_stake(old: str, new: str, used: Set[str], taken: Set[str]) -> set[str]:
    """`used` are the names that the code elsewhere spells, and `taken` those from this module."""
    try:
        before, after = set(_parts(old)), set(_parts(new))
    except RecursionError:
        return {"*"}
    classes = {part.name for part in after if part.kind == "class"}
    gone = [p for p in before - after if not p.owner or p.owner in classes or p.owner in used]
    came, known = after - before, {part.key: part.text for part in gone}
    has = {(part.key, each) for part in came for each in _offers(part, used, taken)}
    parts = [
        *(p for p in came if _demands(p, known.get(p.key), used, taken)),
        *(p for p in gone if any((p.key, each) not in has for each in _offers(p, used, taken))),
    ]
    return {name for part in parts for name in _names(part)} - {""}


def _names(part: _Part) -> list[str]:
    if part.kind == "unclear" or part.name == "__getattr__":
        return ["*"]
    bound = _bound(part.text) if part.kind == "statement" else ()
    return [part.owner, part.name, *(name for name, _ in bound)]


def _demands(part: _Part, old: str | None, used: Set[str], taken: Set[str]) -> bool:
    """What is new can break too: other bases, an override, or a field or method to supply."""
    kind, owner, name, _, text = part
    if old:  # the bases bring members of any name
        return kind == "class" and old.rpartition("class ")[2] != text.rpartition("class ")[2]
    if owner not in used:
        return kind == "unclear" or (not owner and name in taken)  # it may have moved here
    if kind == "field":
        return _default(text) != "optional"
    is_abstract = "abstract" in text.partition("def ")[0]
    return kind == "unclear" or name in used or is_abstract or bool(_IMPLICIT.fullmatch(name))


def _offers(part: _Part, used: Set[str], taken: Set[str]) -> Iterator[object]:
    kind, owner, name, place, text = part
    wanted = used if owner else taken
    if kind == "unclear" or name == "__getattr__" or (kind == "class" and name in used):
        yield place, text
    elif kind == "field" and owner in used:
        yield place, _default(text)
    elif kind == "field" and name in used:
        yield name
    elif kind == "def":
        if owner:
            yield from used & {first or second for first, second in _STORE.findall(text)}
        if (owner if owner and _IMPLICIT.fullmatch(name) else name) in wanted:
            yield from ((place, each) for each in _of_function(text))
    elif kind == "statement":
        yield from ((place, each) for each in _bound(text) if each[0] in wanted or each[0] == "*")


def _default(field: str) -> str:
    """What the constructor of a dataclass makes of the field."""
    value = field.partition("#")[0].partition("=")[2]
    is_plain = "field(" not in value.lower() or re.fullmatch(r"[^=]*default\w*=[^=]*", value)
    return "optional" if value and is_plain else value


def _of_function(text: str) -> Iterator[object]:
    end = _HEADER_END.search(text)
    try:
        node = parse("", f"{text[: end.end()]}\n pass").body[0] if end else None
    except Unreadable:
        node = None
    if not isinstance(node, Function):
        yield text
        return
    taken = Parameters.of(node, is_bound=False)
    yield from (*enumerate(taken.positional), *taken.keywords)
    decorators = map(ast.dump, node.decorator_list)
    yield type(node), taken.takes_more, taken.takes_any, frozenset(taken.required), *decorators
    yield "gives", *sorted(set(_TUPLE.findall(text)))
    for name in (*taken.positional, *taken.keywords):
        if name != "cls" and f"{name}(" in text:  # it may be a function that the caller passes
            yield name, *re.findall(rf"(?<![\w.]){name}\({_REST}", text)


def _bound(text: str) -> list[tuple[str, str]]:
    """The names that a simple statement may bind or export, each with what it stands for."""
    if text.startswith(("'", '"', 'r"')):
        return []
    if text.startswith("from "):
        return [(name, module) for module, names in from_imports(text) for name in names]
    target, _, value = re.sub("#.*|^import ", "", text).partition("=")
    alias = value if re.fullmatch(r"\s*[A-Za-z_][\w.]*\s*", value) or "lambda" in value else ""
    names = re.findall(r"\w+", target.partition(":")[0])
    listed = re.findall(r"""["'](\w+)["']""", text)
    return [*((name, alias) for name in names), *((name, target) for name in listed)]


def _parts(code: str, owner: str = "", place: str = "") -> Iterator[_Part]:
    fields = 0
    for text in _statements(code):
        found = _DEFINITION.match(text)
        if found and found[1] == "def":
            yield _Part("def", owner, found[2], place, text)
        elif found or _BLOCK.match(text):
            if not (end := _HEADER_END.search(text, found.end() if found else 0)):
                yield _Part("unclear", owner, "", place, text)
            elif found:
                yield _Part("class", owner, found[2], place, text[: end.end()])
                yield from _parts(text[end.end() :], found[2])
            else:
                yield from _parts(text[end.end() :], owner, place + text[: end.end()])
        elif owner and (field := re.match(r"(\w+) *:", text)):
            fields += 1
            yield _Part("field", owner, field[1], f"{place}{min(fields, _BY_POSITION + 1)}", text)
        else:
            yield _Part("unclear" if text.startswith("@") else "statement", owner, "", place, text)


def _statements(code: str) -> Iterator[str]:
    """Those at the depth of the first, each with its decorators and its body."""
    if not (first := re.search(r"(?m)^([ \t]*)[^\s#]", code)):
        return
    held: list[str] = []
    is_in_string = False
    for piece in re.split(rf"\n{first[1]}(?=[^\s#)\]}}])", code[first.end(1) :]):
        held.append(piece)
        is_in_string ^= _is_in_string(piece)
        if not (is_in_string or piece.startswith("@") or piece.endswith((",", "(", "[", "\\"))):
            yield "\n".join(held).rstrip()
            held = []
    if held:  # a quote in a comment or a string has misled us
        yield "@" + "\n".join(held)


def _is_in_string(text: str) -> bool:
    return bool((text.count('"""') + text.count("'''")) % 2)
