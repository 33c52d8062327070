"""The commands of a script as they are written, whether or not a run would reach them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from reviewbot.lang.shell import syntax
from reviewbot.lang.shell.parser import parse
from reviewbot.lang.shell.syntax import Block, Literal, Parameter, Substitution, Word

COMPUTED = "$COMPUTED"  # stands for an expansion that is more than a variable's name
_ALWAYS_PASS = {(Literal(name, False),) for name in ("true", ":")}


class Written(NamedTuple):
    line: int
    words: list[str]  # a variable with no known value is `$name`
    may_fail: bool  # it is followed by `|| true`


def written_commands(
    path: str, text: str, values: Mapping[str, str], first_line: int = 1
) -> list[Written]:
    """In order, without those inside substitutions. Raises `Unreadable`."""
    found = []
    for command, may_fail in _simple_commands(parse(path, text, first_line)):
        if words := [field for word in command.words for field in _fields(word, values)]:
            found.append(Written(command.line, words, may_fail))
    return found


def _simple_commands(block: Block) -> Iterator[tuple[syntax.Simple, bool]]:
    # Not by recursion, since a chain is as deep as it is long.
    pending = [(node, False) for node in reversed(block)]
    while pending:
        node, may_fail = pending.pop()
        if isinstance(node, syntax.Simple):
            yield node, may_fail
        pending += [(child, may_fail or _cannot_fail(node)) for child in reversed(children(node))]


def _cannot_fail(node: syntax.Node) -> bool:
    match node:
        case syntax.Chain(_, "||", syntax.Simple(words=[first, *_])):
            return first in _ALWAYS_PASS
    return False


def children(node: syntax.Node) -> Block:
    match node:
        case syntax.Not(inner) | syntax.Function(_, inner):
            return (inner,)
        case syntax.Chain(left, _, right):
            return left, right
        case syntax.Group(body) | syntax.For(_, _, body):
            return body
        case syntax.If(condition, then, otherwise):
            return *condition, *then, *otherwise
        case syntax.While(condition, body):
            return *condition, *body
        case syntax.Case(_, arms):
            return tuple(each for _, body in arms for each in body)
    return ()


def _fields(word: Word, values: Mapping[str, str]) -> list[str]:
    fields = [""]
    for part in word:
        if isinstance(part, Literal):
            fields[-1] += part.text
        elif name := _variable(part):
            first, *rest = values.get(name, f"${name}").split() or [""]
            fields[-1] += first
            fields += rest
        else:
            fields[-1] += COMPUTED
    return fields


def _variable(part: Parameter | Substitution) -> str | None:
    match part:
        case Parameter(name, index=None, operator=""):
            return name
        case Substitution([syntax.Simple(words=[[Literal(name)]])]):  # as make writes one
            return name if name.isidentifier() else None
    return None
