"""The options that a file declares: argparse flags, and the fields of configuration classes."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reviewbot.lang.python.arguments import Argument, arguments
from reviewbot.lang.python.fields import with_docstrings
from reviewbot.lang.python.module import Module, dotted_name, per_module, string_value
from reviewbot.lang.python.pragmas import INERT

CONFIG_CLASS = r"\w*(?:Config|Configuration|Cfg|Args|Arguments|Options|Settings)"
_STORING_ACTIONS = re.compile(
    r"store(_true|_false|_const)?|append(_const)?|count|extend|.*Boolean.*"
)


class Option(NamedTuple):
    name: str  # the attribute or key
    spelling: str  # `--flag` or `Class.field`
    node: ast.Call | ast.AnnAssign
    owner: ast.ClassDef | None  # None for a flag
    # Declaring it is the point: it is deprecated, acts by itself, or is there to be validated.
    needs_no_reader: bool


def may_declare(source: str) -> bool:
    """Judged by the text, to spare a parse."""
    return "add_argument" in source or bool(re.search(rf"class\s+{CONFIG_CLASS}\b", source))


@per_module
def options(module: Module) -> Sequence[Option]:
    exclusive = set(_exclusive_groups(module) if arguments(module) else ())
    found = [flag for each in arguments(module) if (flag := _flag(module, each, exclusive))]
    for owner in module.nodes(ast.ClassDef):
        if re.fullmatch(CONFIG_CLASS, owner.name):
            found += _fields(module, owner)
    return found


def _flag(module: Module, argument: Argument, exclusive: set[str | None]) -> Option | None:
    flags = [flag for flag in argument.flags if flag.startswith("-")]
    if not (flags and argument.dest):
        return None
    action = next((k.value for k in argument.node.keywords if k.arg in ("action", None)), None)
    kind = "store" if action is None else string_value(action) or dotted_name(action) or ""
    needs_no_reader = (
        not _STORING_ACTIONS.fullmatch(kind)
        or argument.dest == "local_rank"  # torch's launchers pass it, wanted or not
        or dotted_name(argument.receiver) in exclusive  # known by the others' absence
        or _is_called_inert(module, argument.node)
    )
    return Option(argument.dest, max(flags, key=len), argument.node, None, needs_no_reader)


def _exclusive_groups(module: Module) -> Iterator[str | None]:
    for call in module.nodes(ast.Call):
        match call.func, module.parent(call):
            case ast.Attribute(attr="add_mutually_exclusive_group"), ast.Assign([target]):
                yield dotted_name(target)


def _fields(module: Module, owner: ast.ClassDef) -> Iterator[Option]:
    for node, docstring in with_docstrings(owner):
        if not isinstance(node.target, ast.Name):
            continue
        name, text = node.target.id, module.segment(node)
        if name.startswith("_") or name == "model_config":
            continue
        if re.search(r"\b(ClassVar|InitVar|Final)\b|\binit *= *False", text):
            continue
        needs_no_reader = bool(
            re.search(r"Literal\[[^,]*\]|alias *=", text)  # a tag, or known by another name
            or INERT.search(string_value(docstring) or "")
            or _is_called_inert(module, node)
        )
        yield Option(name, f"{owner.name}.{name}", node, owner, needs_no_reader)


def _is_called_inert(module: Module, node: ast.Call | ast.AnnAssign) -> bool:
    first = node.lineno - 1
    while first and module.lines[first - 1].lstrip().startswith("#"):
        first -= 1
    return bool(INERT.search("\n".join(module.lines[first : node.end_lineno])))
