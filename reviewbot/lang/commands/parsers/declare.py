"""What the calls of argparse, and of the libraries like it, declare."""

import ast
import re
from collections.abc import Callable

from reviewbot.lang.commands.parsers.model import Flag, Parser, merged
from reviewbot.lang.commands.parsers.names import Names
from reviewbot.lang.commands.parsers.values import (
    UNSURE,
    Arguments,
    Field,
    Group,
    Imported,
    is_constant,
    parts,
)
from reviewbot.lang.python.answers import per_class
from reviewbot.lang.python.arguments import default_dest
from reviewbot.lang.python.bindings import class_bindings
from reviewbot.lang.python.fields import fields_of
from reviewbot.lang.python.module import Function, last_name, string_value
from reviewbot.lang.python.resolver import Value
from reviewbot.lang.shell.text import Site

PARSER_CLASS = re.compile(r"(.*\.)?(\w*ArgumentParser|TrlParser)")
_OF_DATACLASSES = ("HfArgumentParser", "TrlParser")
_NO_FIELDS = re.compile(r"object|abc\.ABC|typing\.(Generic|Protocol)")
_ONLY_PRINTS = re.compile(r"error|exit|(print|format)_(help|usage)|get_default")
_PLAIN_CLICK = ("click.command", "click.option", "click.argument", "click.pass_context")
_TAKES_A_VALUE = (None, "store", "append", "extend")


def new_parser(names: Names, cls: str, given: Arguments, site: Site) -> Parser:
    """`cls` is the dotted name of its class."""
    parents = given.keywords.get("parents", ())
    groups = [each for each in parts(parents, 1) if isinstance(each, Group)]
    parser = merged([each.parser for each in groups])
    parser.site, parser.abbreviates = site, given.keywords.get("allow_abbrev") is not False
    parser.is_custom = cls != "argparse.ArgumentParser" and not cls.endswith(_OF_DATACLASSES)
    unusual = given.keywords.keys() & {None, "prefix_chars", "fromfile_prefix_chars"}
    parser.is_open |= bool(unusual) or parser.is_custom or tuple(groups) != parents
    if cls.endswith(_OF_DATACLASSES):
        classes = given.values[0] if given.values else ()
        for each in classes if isinstance(classes, tuple) else (classes,):
            every = fields(names, each)
            parser.flags += [f.flag for f in every if isinstance(f, Field) and f.init]
            parser.has_unseen |= UNSURE in every
    parser.is_open |= parser.has_unseen
    return parser


def flag(names: Names, given: Arguments, site: Site) -> Flag | None:
    """Of a call of `add_argument`. None where its names are not known."""
    spellings = [each for each in given.positional if isinstance(each, str)]
    if not spellings or len(spellings) < len(given.positional):
        return None
    keywords = {} if None in given.keywords else given.keywords
    action, dest = keywords.get("action"), given.keywords.get("dest", default_dest(spellings))
    flags = [each for each in spellings if each.startswith("-")]
    if not isinstance(action, str | None) or None in given.keywords:  # as `BooleanOptionalAction`
        flags += [f"--no-{each[2:]}" for each in flags if each.startswith("--")]
    choices = names.found(keywords.get("choices"))
    is_plain = keywords.get("type", "str") in ("str", "int") and action in _TAKES_A_VALUE
    is_listed = isinstance(choices, tuple) and is_constant(choices) and is_plain
    return Flag(
        tuple(flags),
        dest if isinstance(dest, str) else None,
        site,
        choices=tuple(map(str, choices)) if isinstance(choices, tuple) and is_listed else None,
        is_required=keywords.get("required") is True and action in _TAKES_A_VALUE,
        takes_value=action in _TAKES_A_VALUE and keywords.get("nargs") in (None, 1, "+"),
    )


def add(parser: Parser, flag: Flag | None, given: Arguments, *, is_sure: bool) -> None:
    parser.flags += [flag._replace(is_sure=is_sure)] if flag else []
    parser.has_unseen |= not (flag and flag.dest)
    nargs = given.keywords.get("nargs")
    takes_the_rest = nargs == "..." or not is_constant(nargs)  # as `argparse.REMAINDER` does
    parser.is_open |= parser.has_unseen or takes_the_rest


def other_method(names: Names, group: Group, method: str, given: Arguments, site: Site) -> object:
    """Any but `add_argument` and those that parse. Returns its result."""
    parser = group.parser
    if method in ("add_argument_group", "add_mutually_exclusive_group"):
        return group
    if method in ("add_subparsers", "add_parser"):
        inner = new_parser(names, "argparse.ArgumentParser", given, site)
        parser.flags += [each._replace(is_sure=False) for each in inner.flags]
        dest = given.keywords.get("dest")
        parser.defaults |= inner.defaults | ({dest} if isinstance(dest, str) else set())
        parser.is_open |= inner.is_open or "parser_class" in given.keywords
        parser.abbreviates |= method == "add_parser" and inner.abbreviates
        return Group(parser, -1)
    if method == "set_defaults":
        parser.defaults.update(filter(None, given.keywords))
        parser.is_open |= None in given.keywords
    else:
        parser.is_open |= not _ONLY_PRINTS.fullmatch(method)
    return UNSURE


def click_parser(
    function: Function | ast.Lambda, read: Callable[[ast.expr], tuple[object, Arguments]], path: str
) -> Parser | None:
    """If the function is a command of click's. `read` gives a decorator's callee and arguments."""
    parser, kinds = Parser(Site(path, function.lineno), abbreviates=False), set()
    for node in function.decorator_list if isinstance(function, Function) else ():
        callee, given = read(node)
        kinds.add(kind := str(callee) if isinstance(callee, Imported) else "")
        words = [each for each in given.positional if isinstance(each, str)]
        parser.is_open |= words != given.positional or kind not in _PLAIN_CLICK
        parser.is_open |= not given.keywords.keys().isdisjoint({"context_settings", "cls", None})
        if kind == "click.option":
            flags = tuple(f.strip() for each in words for f in each.split("/") if "-" in f[:2])
            parser.flags.append(Flag(flags, None, Site(path, node.lineno), takes_value=False))
    parser.is_open |= "click.command" not in kinds
    return parser if kinds & {"click.command", "click.option"} else None


def fields(names: Names, cls: object) -> tuple[object, ...]:
    """As `dataclasses.fields`. UNSURE stands for those of a class that the tree lacks."""
    if not isinstance(cls := names.found(cls), Value):
        return (UNSURE,)
    found: dict[str, object] = {}
    for owner in reversed(names.order(cls)):
        if isinstance(owner, Value) and isinstance(owner.node, ast.ClassDef):
            found |= {each.name: each for each in _own_fields(owner.node, owner.path)}
        elif not _NO_FIELDS.fullmatch(str(owner)):
            found[""] = UNSURE
    return tuple(found.values())


@per_class
def _own_fields(owner: ast.ClassDef, path: str) -> list[Field]:
    found = []
    for name, is_taken, _ in fields_of(owner):
        statements = (each.statement for each in class_bindings(owner)[name])
        node = next(each for each in statements if isinstance(each, ast.AnnAssign))
        flag = _flag_of_field(name, node, Site(path, node.lineno))
        found.append(Field(name, is_taken, flag, node.annotation))
    return found


def _flag_of_field(name: str, node: ast.AnnAssign, site: Site) -> Flag:
    """With every name that such generators give it, and those that its metadata lists."""
    annotation = list(ast.walk(node.annotation))
    is_switch = any(isinstance(each, ast.Name) and each.id == "bool" for each in annotation)
    stems = [name, *(f"{prefix}_{name}" for prefix in ("no", "disable") if is_switch)]
    flags = [f"--{each}" for stem in stems for each in (stem.replace("_", "-"), stem)]
    metadata = [
        pair
        for each in (ast.walk(node.value) if isinstance(node.value, ast.Call) else ())
        if isinstance(each, ast.Dict)
        for pair in zip(map(string_value, each.keys), each.values, strict=True)
    ]
    listed = (each for key, value in metadata if key != "help" for each in ast.walk(value))
    flags += [text for text in map(string_value, listed) if text and re.fullmatch(r"--\S+", text)]
    settings = dict(metadata)
    choices = None if settings.keys() & {"choices", "type"} else _literals(node.annotation)
    dest = string_value(settings.get("dest")) or name
    names = tuple(dict.fromkeys(flags))
    return Flag(names, dest, site, choices, takes_value=bool(choices), is_guessed=True)


def _literals(annotation: ast.expr) -> tuple[str, ...] | None:
    match annotation:
        case ast.BinOp(inner, ast.BitOr(), ast.Constant(None)):
            return _literals(inner)
        case ast.Subscript(outer, inner) if last_name(outer) == "Optional":
            return _literals(inner)
        case ast.Subscript(outer, ast.Tuple(every)) if last_name(outer) == "Literal":
            values = [each.value for each in every if isinstance(each, ast.Constant)]
            return tuple(map(str, values)) if len(values) == len(every) else None
    return None
