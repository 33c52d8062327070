"""Command-line options that argparse will not treat as their author meant."""

import ast
import re
from collections.abc import Iterator, Set

from reviewbot.checks.slip.logs import PERCENT_FIELD
from reviewbot.checks.slip.slip import Slip, literal_text
from reviewbot.impact.places import Clue
from reviewbot.lang.commands.kinds import pathspecs
from reviewbot.lang.python.arguments import Argument, arguments
from reviewbot.lang.python.classes import class_value, heirs_of
from reviewbot.lang.python.fields import with_docstrings
from reviewbot.lang.python.mentions import WORD
from reviewbot.lang.python.module import Module, called_name, keyword_value, last_name, string_value
from reviewbot.lang.python.resolver import Resolver, Source, Value
from reviewbot.prose import code
from reviewbot.repo.search import search

_WELL_FORMED = re.compile(rf"%%|%\(\w+\){PERCENT_FIELD}")
_HF_PARSER = re.compile(r"\b(?:HfArgumentParser|TrlParser)\(")
_BY_CHARACTER = ("list", "tuple", "set")


def slips(resolver: Resolver, source: Source) -> Iterator[Slip]:
    module = source.module
    for argument in arguments(module):
        call, flag = argument.node, code(argument.flags[-1]) if argument.flags else "the option"
        if text := keyword_value(call, "help"):
            yield from _of_help(module, text, flag)
        yield from _of_type(resolver, module, argument, flag)


def of_fields(resolver: Resolver, source: Source, words: Set[str]) -> Iterator[Slip]:
    """Only where a line of the text is made of the words, since its parser must be sought."""
    module = source.module
    for cls in module.nodes(ast.ClassDef):
        for name, text, is_docstring in _field_texts(cls) if cls.decorator_list else ():
            for slip in _of_help(module, text, code(name)):
                lines = (WORD.findall(line) for line in module.segment(text).split("\n"))
                if any(line and words >= {*line} for line in lines) and (
                    parser := _parser_of(resolver, source.path, cls, name, is_docstring)
                ):
                    yield slip._replace(elsewhere=parser)


def _of_help(module: Module, node: ast.expr, flag: str) -> Iterator[Slip]:
    if isinstance(node, ast.Tuple) and node.elts:
        yield Slip(
            "help-tuple",
            node,
            f"A comma makes the `help` of {flag} a tuple, which crashes `--help`.",
            "argparse treats it as a string, and raises for the whole parser.",
            "Remove the comma."
            if len(node.elts) == 1
            else "Remove the commas between the strings.",
            raises=True,
        )
    text = literal_text(node) or ""
    if bare := re.findall(r"%.{0,2}", _WELL_FORMED.sub("", text), re.DOTALL):
        # In `5% slower`, `% s` is a field, which takes all of the option's settings.
        raises = not (len(bare) == 1 and re.match("% ?[sra]", bare[0]))
        written = module.segment(node)
        escaped = re.sub(rf"({_WELL_FORMED.pattern})|%", lambda found: found[1] or "%%", written)
        yield Slip(
            "help-percent",
            node,
            f"A bare `%` in the help of {flag} {'crashes' if raises else 'garbles'} `--help`.",
            f"argparse formats help with `%`, and takes {code(bare[0])} for a field.",
            "Write `%%`.",
            raises=raises,
            replacement=escaped if isinstance(node, ast.Constant) else None,
            line=node.lineno + _WELL_FORMED.sub("", written).partition("%")[0].count("\n"),
            group="Help texts have a bare `%`.",
        )


def _of_type(resolver: Resolver, module: Module, argument: Argument, flag: str) -> Iterator[Slip]:
    call = argument.node
    kind, action = keyword_value(call, "type"), keyword_value(call, "action")
    name = kind.id if isinstance(kind, ast.Name) else None
    if kind and string_value(action) in ("store_true", "store_false"):
        yield Slip(
            "option-type",
            call,
            f"Declaring {flag} raises, since {code(string_value(action))} takes no `type`.",
            "`TypeError: __init__() got an unexpected keyword argument 'type'`",
            "Remove the `type`.",
            raises=True,
        )
    elif name == "bool" and not action:
        yield Slip(
            "option-type",
            call,
            f"With `type=bool`, {flag} takes `False` for true.",
            "argparse calls `bool` on the text, and any text but an empty one is true.",
            "Use `action=argparse.BooleanOptionalAction`.",
            is_slight=_is_unread(module, argument) or _stays_off(resolver, argument),
            group="With `type=bool`, options take `False` for true.",
        )
    elif name in _BY_CHARACTER and not action:
        yield Slip(
            "option-type",
            call,
            f"With `type={name}`, {flag} is split into characters.",
            f'argparse calls it on the text, and `{name}("12")` holds `"1"` and `"2"`.',
            'Use `nargs="+"`, with the type of one item.',
        )


def _is_unread(module: Module, argument: Argument) -> bool:
    """Whether the file keeps the parsed options to itself, and reads only others."""
    calls = (each for each in module.nodes(ast.Call) if called_name(each) == "parse_args")
    match [module.parent(each) for each in calls]:
        case [ast.Assign([ast.Name(name) as target])]:
            uses = (n for n in module.nodes(ast.Name) if n.id == name and n is not target)
            read = {getattr(module.parent(each), "attr", "__dict__") for each in uses}
            return bool(read) and read.isdisjoint({argument.dest, "__dict__"})
    return False


def _stays_off(resolver: Resolver, argument: Argument) -> bool:
    """Nobody need spell out a default of `False`, and no other line names the flag."""
    default, snapshot = keyword_value(argument.node, "default"), resolver.tree.snapshot
    if not (isinstance(default, ast.Constant) and default.value is False):
        return False
    hits = search(snapshot, argument.flags, pathspecs(snapshot)).by_term.values()
    return len({(path, n) for each in hits for path in each for n in each[path]}) == 1


def _field_texts(cls: ast.ClassDef) -> Iterator[tuple[str, ast.expr, bool]]:
    """What may become a field's help, and whether that is its docstring."""
    for field, docstring in with_docstrings(cls):
        name = last_name(field.target)
        if docstring:
            yield name, docstring, True
        metadata = isinstance(field.value, ast.Call) and keyword_value(field.value, "metadata")
        for table in ast.walk(metadata) if metadata else ():
            if isinstance(table, ast.Dict):
                pairs = zip(table.keys, table.values, strict=True)
                yield from ((name, v, False) for k, v in pairs if string_value(k) == "help")


def _parser_of(
    resolver: Resolver, path: str, cls: ast.ClassDef, field: str, is_docstring: bool
) -> Clue | None:
    """Where the class, or one that inherits the field, is turned into options."""
    names = {cls.name, *(each.name for each in heirs_of(resolver, class_value(path, cls)))}
    for user in search(resolver.tree.snapshot, names, ["*.py"]).paths:
        text = resolver.tree.text(user)
        if user != path and f"class {cls.name}" in text:  # a namesake
            continue
        said = f"The fields of `{cls.name}` become options here."
        if not is_docstring and (found := _HF_PARSER.search(text)):
            return Clue(said, user, text.count("\n", 0, found.start()) + 1)
        if "parser" not in text or not any(re.search(rf"[(,]\s*{n}\s*[,)]", text) for n in names):
            continue
        if re.search(f"[\"']{field}[\"']", text):  # it may be left out
            continue
        module = resolver.tree.module(user)
        for call in module.nodes(ast.Call):
            if any(last_name(each) in names for each in call.args) and _makes_options(
                resolver, Source(user, module), call, "getsource" if is_docstring else "metadata"
            ):
                return Clue(said, user, call.lineno)
    return None


def _makes_options(resolver: Resolver, source: Source, call: ast.Call, reads: str) -> bool:
    """Whether the callee declares options from what it reads of a class, and escapes nothing."""
    callee = resolver.evaluate(*source, call.func) if called_name(call) else None
    if not (isinstance(callee, Value) and callee.node):
        return False
    module = resolver.tree.module(callee.path)
    text = module.segment(callee.node)
    return "add_argument(" in text and reads in text and "%%" not in module.source
