"""What an older Python compiles, and then fails to evaluate or to import."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from reviewbot.lang.python.bindings import Reference, origin
from reviewbot.lang.python.branches import tests_over
from reviewbot.lang.python.evaluation import annotation_around, is_evaluated
from reviewbot.lang.python.module import Module, last_name

# By the minor version that brought them.
_LIBRARY = {
    8: "typing.Final typing.Literal typing.Protocol typing.TypedDict typing.get_args "
    "typing.get_origin functools.cached_property importlib.metadata math.prod",
    9: "typing.Annotated functools.cache argparse.BooleanOptionalAction asyncio.to_thread "
    "math.lcm graphlib zoneinfo",
    10: "typing.Concatenate typing.ParamSpec typing.TypeAlias typing.TypeGuard typing.is_typeddict "
    "types.NoneType types.UnionType itertools.pairwise contextlib.aclosing dataclasses.KW_ONLY",
    11: "typing.LiteralString typing.Never typing.NotRequired typing.Required typing.Self "
    "typing.TypeVarTuple typing.Unpack typing.assert_never typing.dataclass_transform "
    "enum.StrEnum datetime.UTC contextlib.chdir asyncio.TaskGroup asyncio.timeout "
    "hashlib.file_digest logging.getLevelNamesMapping tomllib",
    12: "typing.override typing.TypeAliasType itertools.batched collections.abc.Buffer",
    13: "typing.ReadOnly typing.TypeIs warnings.deprecated copy.replace os.process_cpu_count",
}
_SINCE = {name: minor for minor, names in _LIBRARY.items() for name in names.split()}
_KEYWORDS = {"zip": ("strict",), "dataclasses.dataclass": ("slots", "kw_only")}  # all of 3.10
_GENERIC = re.compile(r"list|dict|set|frozenset|tuple|type|collections\.(abc\.\w+|[a-zA-Z]+)")
_BUILTIN_TYPE = re.compile(r"int|float|str|bool|bytes|list|dict|set|frozenset|tuple|type|object")
_ASKS_FIRST = re.compile(r"version|PY_?3|hasattr|TYPE_CHECKING", re.IGNORECASE)
_WORDS = "|".join(name.rpartition(".")[2] for name in _SINCE)
# Lines without one of these neither bring such a feature nor take its guard away.
SIGNS = re.compile(
    rf"\||\b(?:list|dict|set|tuple|type)\[|collections|(?:strict|slots|kw_only)=|\b(?:{_WORDS})\b"
    r"|__future__|version_info|ImportError"
)


class Feature(NamedTuple):
    minor: int  # the first that has it
    node: ast.expr | ast.stmt
    name: str
    sign: str  # text that other uses are likely to have


def may_miss(text: str, minor: int) -> bool:
    """Judging by text, which spares a parse."""
    newer = (name.split(".") for name in _SINCE if _SINCE[name] > minor)
    return minor < 10 or any(all(part in text for part in parts) for parts in newer)


def first_missing(module: Module, minor: int) -> Feature | None:
    """The first that this version lacks, and that nothing keeps it from."""
    found = [*_imported(module), *_attributes(module), *(_in_types(module) if minor < 10 else ())]
    missing = (each for each in found if each.minor > minor and _is_exposed(module, each.node))
    return min(missing, key=lambda each: each.node.lineno, default=None)


def is_union(module: Module, node: ast.BinOp) -> bool:
    """As opposed to `|` on numbers, sets or flags."""
    if not isinstance(node.op, ast.BitOr):
        return False
    if annotation_around(module, node):
        holders = (
            each.value if isinstance(each, ast.Subscript) else each
            for each in module.ancestors(node)
            if isinstance(each, ast.Subscript | ast.Call)
        )
        return not any(last_name(each) in ("", "Annotated", "Literal") for each in holders)
    return any(is_plain_type(module, each) for each in (node.left, node.right))


def is_plain_type(module: Module, node: ast.expr) -> bool:
    """`None`, or a builtin such as `int` or `list[int]`."""
    if isinstance(node, ast.Constant):
        return node.value is None
    named = node.value if isinstance(node, ast.Subscript) else node
    return isinstance(named, ast.Name) and bool(
        _BUILTIN_TYPE.fullmatch(origin(module, named) or "")
    )


def _imported(module: Module) -> Iterator[Feature]:
    for statement in module.import_statements():
        for reference in (Reference.of(statement, alias) for alias in statement.names):
            for name in {str(reference), str(reference._replace(names=()))} & _SINCE.keys():
                yield Feature(_SINCE[name], statement, name, name.rpartition(".")[2])


def _attributes(module: Module) -> Iterator[Feature]:
    spelled = {name.rpartition(".")[2] for name in _SINCE if name in module.source}
    for node in module.nodes(ast.Attribute) if spelled else ():
        is_read = node.attr in spelled and isinstance(node.ctx, ast.Load)
        if is_read and (name := origin(module, node) or "") in _SINCE:
            yield Feature(_SINCE[name], node, name, name)


def _in_types(module: Module) -> Iterator[Feature]:
    for union in module.nodes(ast.BinOp):
        if is_union(module, union):
            yield Feature(10, union, "X | Y", "| None")
    for generic in module.nodes(ast.Subscript):
        if _GENERIC.fullmatch(name := origin(module, generic.value) or ""):
            yield Feature(9, generic, f"{name}[...]", f"{name.rpartition('.')[2]}[")
    for call in module.nodes(ast.Call):
        for keyword in (each.arg for each in call.keywords):
            if keyword in _KEYWORDS.get(name := origin(module, call.func) or "", ()):
                yield Feature(10, call, f"{name}({keyword}=...)", f"{keyword}=")


def _is_exposed(module: Module, node: ast.AST) -> bool:
    is_tried = any(isinstance(each, ast.Try) and each.handlers for each in module.ancestors(node))
    is_asked = any(_ASKS_FIRST.search(module.segment(t.node)) for t in tests_over(module, node))
    return not (is_tried or is_asked) and is_evaluated(module, node)
