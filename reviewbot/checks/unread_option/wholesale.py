"""Whether the object that holds an option is read as a whole, or handed to a dependency."""

import ast
import re
from collections.abc import Collection, Iterator

from reviewbot.checks.unread_option.options import Option
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.bindings import origin
from reviewbot.lang.python.classes import ancestry
from reviewbot.lang.python.homes import locate
from reviewbot.lang.python.mentions import mentions
from reviewbot.lang.python.module import (
    Function,
    Module,
    dotted_name,
    parameter_defaults,
    read_module,
    string_value,
)
from reviewbot.lang.python.resolver import Source
from reviewbot.lang.python.sources import find_word
from reviewbot.repo.snapshot import Snapshot

# An object that travels through more files than this is out of sight.
_MAX_FILES = 12
_SCHEMA_BASES = frozenset({"BaseModel", "BaseSettings", "TypedDict"})
_PLAIN_BASES = _SCHEMA_BASES | {"object", "ABC", "Generic"}
_WHOLE_MEMBERS = re.compile(
    r"__dict__|__dataclass_fields__|_get_kwargs|_?asdict|items|keys|values|copy|dict|json"
    r"|model_(dump|dump_json|fields|copy)|to_(dict|container|json|yaml)\w*"
)
_WHOLE_SELF = re.compile(
    r"[(=*] ?(self|cls)[,)]|\b(self|cls)\.(__\w+__|model_dump|model_fields|dict\()"
    r"|\bin self\b(?!\.)"
)
_HARMLESS_CALLS = re.compile(
    r"p?print\w*|isinstance|hasattr|setattr|len|str|repr|bool|type|cast|debug|info|warning|error"
    r"|parse_(known_)?args"
)
_DUMPS = ("vars", "asdict")
_COPYING_CALLS = ("copy", "deepcopy", "replace")
_COPYING_MODULES = ("copy", "dataclasses")


def is_schema(head: Snapshot, path: str, owner: ast.ClassDef) -> bool:
    """A dataclass, pydantic model or TypedDict with no base that could read its fields unseen."""
    family = ancestry(head, path, owner)
    bases = {name.rpartition(".")[2] for name in family.foreign}
    decorators = [ast.unparse(each) for each in owner.decorator_list]
    is_declared = bool(bases & _SCHEMA_BASES or decorators)
    if not (is_declared and bases <= _PLAIN_BASES and all("dataclass" in d for d in decorators)):
        return False
    methods = (n for each in family.classes for n in each.body if isinstance(n, Function))
    return not any(_WHOLE_SELF.search(ast.unparse(s)) for method in methods for s in method.body)


def is_in_use(head: Snapshot, owner: ast.ClassDef) -> bool:
    """A class that is at most imported and exported is a contract for code that is not here."""
    return any(
        mention.kind in ("name", "attribute")
        for file in _naming(head, [owner.name])
        for mention in mentions(head, file).get(owner.name, ())
    )


def may_escape(head: Snapshot, path: str, option: Option) -> bool:
    module = read_module(head, path)
    if option.owner:
        makers, names = {option.owner.name}, set[str]()
    else:
        makers, names = {"parse_args", "parse_known_args"}, {"args"}
    files = [path]
    entry = option.owner or module.enclosing_class(option.node) or _outermost(module, option.node)
    if entry and entry.name != "main":
        makers.add(entry.name)
        if option.owner or not _is_a_script(module):
            files += [file for file in _naming(head, [entry.name]) if file != path]
    sources = [Source(file, read_module(head, file)) for file in files[: _MAX_FILES + 1]]
    if not option.owner and not any(
        re.search(r"parse_\w*args\(", s.module.source) for s in sources
    ):
        return True  # it adds flags to somebody else's parser
    if option.owner:
        # As a field of a larger config, it reaches files that never name its class.
        nested = {name for s in sources for name in _fields_of_type(s.module, option.owner.name)}
        names |= nested
        files += [file for file in _naming(head, nested) if file not in files]
    names_in = {file: frozenset(names) for file in files}
    pending = list(files)
    while pending:
        if len(names_in) > _MAX_FILES:
            return True
        file = pending.pop()
        source = Source(file, read_module(head, file))
        for use in _uses(source.module, makers, names_in[file]):
            for onward in _destinations(head, source, use):
                if onward is None:
                    return True
                target, there = onward
                if target not in names_in or not there <= names_in[target]:
                    names_in[target] = there | names_in.get(target, frozenset(names))
                    pending.append(target)
    return False


def _naming(head: Snapshot, names: Collection[str]) -> list[str]:
    files = {file for name in names for file in find_word(head, name).paths}
    return sorted(file for file in files if not is_test_code(file))


def _outermost(module: Module, node: ast.AST) -> Function | None:
    return next((f for f in reversed([*module.ancestors(node)]) if isinstance(f, Function)), None)


def _is_a_script(module: Module) -> bool:
    return "__main__" in module.source and bool(re.search(r"\.parse_\w*args\(", module.source))


def _fields_of_type(module: Module, name: str) -> Iterator[str]:
    for node in module.nodes(ast.AnnAssign):
        if isinstance(module.parent(node), ast.ClassDef) and _mentions(node.annotation, [name]):
            yield _last_name(node.target) or ""


def _mentions(annotation: ast.expr | None, names: Collection[str]) -> bool:
    words = re.findall(r"\w+", ast.unparse(annotation)) if annotation else []
    return any(word in names for word in words)


def _last_name(node: ast.AST) -> str | None:
    """`b` for `b`, `a.b`, `a["b"]` and `a.get("b")`."""
    match node:
        case ast.Name(name) | ast.Attribute(attr=name):
            return name
        case ast.Subscript(slice=key) | ast.Call(ast.Attribute(attr="get"), [key, *_]):
            return string_value(key)
    return None


def _uses(module: Module, makers: Collection[str], known: Collection[str]) -> list[ast.expr]:
    """The expressions of a file that may be the object. Scopes are ignored, which errs to more."""
    defaults = (pair for each in module.functions() for pair in parameter_defaults(each.args))
    makers = {*makers, *(a.arg for a, value in defaults if value and _last_name(value) in makers)}
    names = {*known, *(a.arg for a in module.nodes(ast.arg) if _mentions(a.annotation, makers))}
    for node in module.nodes(ast.AnnAssign):
        if _mentions(node.annotation, makers) and (name := _last_name(node.target)):
            names.add(name)
    expressions: list[ast.expr] = module.nodes(ast.Name, ast.Attribute, ast.Subscript, ast.Call)
    while True:
        uses = [each for each in expressions if _last_name(each) in names or _makes(each, makers)]
        aliases = {name for use in uses for name in _aliases(module, use)}
        if aliases <= names:
            return uses
        names |= aliases


def _makes(node: ast.expr, makers: Collection[str]) -> bool:
    """A call that returns the object, or its class given to something such as `fields`."""
    if isinstance(node, ast.Call):
        callee = dotted_name(node.func) or _last_name(node.func) or ""
        return any(part in makers for part in callee.split("."))
    return isinstance(node, ast.Name) and node.id in makers and node.id[0].isupper()


def _aliases(module: Module, use: ast.expr) -> Iterator[str]:
    """The variables and parameters of this file that receive it."""
    for holder in module.ancestors(use):
        if isinstance(holder, ast.Assign | ast.AnnAssign | ast.NamedExpr):
            for target in holder.targets if isinstance(holder, ast.Assign) else [holder.target]:
                first = target.elts[0] if isinstance(target, ast.Tuple) and target.elts else target
                yield from filter(None, [_last_name(first)])
        elif isinstance(holder, ast.keyword):
            yield from filter(None, [holder.arg])
        elif isinstance(holder, ast.Call) and use in holder.args:
            callee = _last_name(holder.func)
            if callee in (*_COPYING_CALLS, "cast"):
                use = holder
                continue
            yield from _parameters(module, callee, holder.args.index(use))
        elif isinstance(holder, ast.BoolOp | ast.IfExp):
            use = holder
            continue
        return


def _parameters(module: Module, callee: str | None, position: int) -> Iterator[str]:
    for function in module.functions():
        owner = getattr(module.parent(function), "name", None)
        if callee == (owner if function.name == "__init__" else function.name):
            every = [*function.args.posonlyargs, *function.args.args]
            yield from [a.arg for a in every if a.arg not in ("self", "cls")][position:][:1]


def _destinations(
    head: Snapshot, source: Source, use: ast.expr
) -> Iterator[tuple[str, frozenset[str]] | None]:
    """Each file that it is passed on to, with its names there. None where it is read whole."""
    module = source.module
    parent = module.parent(use)
    while isinstance(parent, ast.BoolOp | ast.IfExp | ast.Tuple | ast.List):
        use, parent = parent, module.parent(parent)
    keyword = parent.arg if isinstance(parent, ast.keyword) else None
    call = module.parent(parent) if parent and keyword else parent
    match parent:
        case ast.keyword(arg=None) | ast.Dict() | ast.For() | ast.comprehension():
            yield None
        case ast.BinOp(op=ast.BitOr()) if not isinstance(use, ast.Name) or use.id[0].islower():
            yield None
        case ast.Attribute(attr=member) if _WHOLE_MEMBERS.fullmatch(member):
            yield None
        case ast.Subscript(value, key) if value is use and string_value(key) is None:
            yield None
        case ast.Attribute(attr="get" | "pop") if isinstance(c := module.parent(parent), ast.Call):
            if c.args and string_value(c.args[0]) is None:
                yield None
    if not isinstance(call, ast.Call) or call.func is use:
        return
    written, callee = dotted_name(call.func) or "", _last_name(call.func) or ""
    if _HARMLESS_CALLS.fullmatch(callee) or (callee in _DUMPS and _is_printed(module, call)):
        return
    if callee == "getattr" and len(call.args) > 1 and string_value(call.args[1]) is not None:
        return
    if (origin(module, call.func) or "").partition(".")[0] in _COPYING_MODULES:
        if callee not in _COPYING_CALLS:
            yield None
    elif home := locate(head, source, call.func):
        path, other = home.source
        there = _parameters(other, home.name, call.args.index(use)) if use in call.args else []
        yield path, frozenset([keyword] if keyword else there)
    elif not (written == f"self.{callee}" and f"def {callee}(" in module.source):
        yield None


def _is_printed(module: Module, call: ast.Call) -> bool:
    """As in `print(vars(args))`."""
    outer = module.parent(call)
    return isinstance(outer, ast.FormattedValue) or (
        isinstance(outer, ast.Call)
        and bool(re.fullmatch(r"p?print|debug|info", _last_name(outer.func) or ""))
    )
