"""What a test puts something else in place of."""

import ast
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

from reviewbot.lang.python.classes import class_value, heirs_of
from reviewbot.lang.python.module import (
    Function,
    called_name,
    dotted_name,
    last_name,
    read_module,
    string_value,
)
from reviewbot.lang.python.resolver import resolver_of, stem_of
from reviewbot.model import Experiment
from reviewbot.rule import Review
from reviewbot.runs.exercised import Statement, changed_statements
from reviewbot.runs.experiments.source import UNKNOWN, Source
from reviewbot.runs.first_party import first_party

_MODULES = "sys.modules"
_PATCHERS = ("patch", "object", "multiple", "setattr")
_WRAPPERS = ("MethodType", "partial", "staticmethod", "classmethod", "property")


class _Target(NamedTuple):
    name: str
    # Where the name starts: at a module, at an object that is patched, or at one that is built.
    root: Literal["module", "patched", "built"] = "module"
    owner: ast.expr | None = None  # the object whose attribute it is


def stand_ins_of(experiment: Experiment) -> list[str]:
    """The packages that it asks to have stood in for, and what its own source replaces."""
    own = (each.name for each in _targets(Source(experiment)))
    return list(dict.fromkeys([*experiment.stand_ins, *own]))


def replaced_code(review: Review, experiment: Experiment) -> str | None:
    """A stand-in for a changed function, class or module, or for a package of the repository."""
    changed, source = review.once(changed_statements), Source(experiment)
    if name := next((n for n in experiment.stand_ins if _was_ever_ours(review, n)), None):
        return name
    anywhere = _definitions(changed.values())
    # A fake's `step` is mostly a namesake of one that is changed in a file far from the test.
    near = _definitions(
        statements
        for path, statements in changed.items()
        if path == experiment.path or stem_of(path) in experiment.test
    )
    for name, root, owner in _targets(source):
        last = name.rpartition(".")[2]
        is_changed = last in (near if root == "built" else anywhere)
        if is_changed and owner and _is_a_namesake(review, source, owner, last):
            continue
        if is_changed and (root != "module" or name.startswith(UNKNOWN) or is_ours(review, name)):
            return name
        added = review.once(first_party).on_added_path(name) if "." not in name else ()
        if any(path in changed for path in (*_module(review, name), *dict(added))):
            return name
    methods = {each.function for statements in changed.values() for each in statements}
    return next((name for name in _overridden(source) if name in methods), None)


def is_ours(review: Review, dotted: str) -> bool:
    names = review.once(first_party)
    return any(names.modules("", dotted)) or any(names.on_added_path(dotted))


def _was_ever_ours(review: Review, name: str) -> bool:
    """A stand-in brings its parents with it, and would hide that the change deletes one."""
    base, head = review.change.base.entries, review.change.head.entries
    modules = accumulate(name.split("."), "{}.{}".format)
    return any(path in head for path in _module(review, name)) or any(
        path in base and path not in head for each in modules for path in _module(review, each)
    )


def _definitions(files: Iterable[list[Statement]]) -> set[str]:
    return {name for file in files for each in file for name in each.function.split(".")} - {""}


def _is_a_namesake(review: Review, source: Source, owner: ast.expr, method: str) -> bool:
    """Whether the test shows that the object is of no class which has the changed method."""
    holders, made = _holders(review, method), source.values(owner)

    def is_of_another_class(node: ast.expr) -> bool:
        name = _class_name(source, node.func if isinstance(node, ast.Call) else node)
        own = source.defined.get(name)
        bases = [_class_name(source, each) for each in getattr(own, "bases", ())]
        is_class = isinstance(own, ast.ClassDef) or name[:1].isupper()
        return is_class and holders.isdisjoint([name, *bases])

    # As in `Meter.report(fake)`, where the fake's method is called in the place of the real one.
    selves = (
        node.args[0]
        for node in source.nodes
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.args
        if _class_name(source, node.func.value) in holders
    )
    is_self = any(each in made for given in selves for each in source.values(given))
    return all(map(is_of_another_class, made)) and not is_self


def _holders(review: Review, method: str) -> set[str]:
    """The classes that have a changed method of that name, as their own or by inheritance."""
    head, names = review.change.head, set()
    for path, statements in review.once(changed_statements).items():
        pairs = (pair for each in statements for pair in pairwise(each.function.split(".")))
        owners = {owner for owner, name in pairs if name == method}
        for node in read_module(head, path).nodes(ast.ClassDef) if owners else ():
            if node.name in owners:
                heirs = heirs_of(resolver_of(head), class_value(path, node))
                names |= {node.name, *(each.name for each in heirs)}
    return names


def _class_name(source: Source, node: ast.expr) -> str:
    return (source.imported(node) or last_name(node)).rpartition(".")[2]


def _module(review: Review, dotted: str) -> Iterator[str]:
    """The repository's module of just that name."""
    stem = dotted.replace(".", "/")
    for path, _ in review.once(first_party).modules("", dotted):
        if f"/{path}".endswith((f"/{stem}.py", f"/{stem}/__init__.py")):
            yield path


def _targets(source: Source) -> Iterator[_Target]:
    for node in source.nodes:
        yield from map(_Target, _modules_set(source, node))
        if isinstance(node, ast.Assign):
            yield from _assigned(source, node)
        elif isinstance(node, ast.Call) and called_name(node) in _PATCHERS:
            yield from _patched(source, node)
        elif isinstance(node, ast.Call) and called_name(node).endswith(("Namespace", "Mock")):
            for each in node.keywords:
                if each.arg and _is_fake(source, each.value, each.arg):
                    yield _Target(f"{called_name(node)}.{each.arg}", "built", node)


def _modules_set(source: Source, node: ast.AST) -> list[str]:
    def is_table(each: ast.expr) -> bool:
        return _MODULES in (source.imported(each), string_value(each))

    match node:
        case ast.Subscript(owner, key, ast.Store()) if is_table(owner):
            keys = [key]
        case ast.Call(ast.Attribute(owner, "update" | "setdefault"), given) if is_table(owner):
            keys = given[:1]
        case ast.Call(ast.Attribute(_, "setitem" | "dict"), [owner, *given]) if is_table(owner):
            keys = given[:1]
        case _:
            return []
    names = [each.arg for each in getattr(node, "keywords", ()) if each.arg not in (None, "clear")]
    names += (name for key in keys for name in source.texts(key))
    return names or [f"{_MODULES}[{UNKNOWN}]"]


def _assigned(source: Source, node: ast.Assign) -> Iterator[_Target]:
    for target in (each for each in node.targets if isinstance(each, ast.Attribute)):
        if name := source.imported(target):
            yield _Target(name, owner=target.value)
        elif _is_fake(source, node.value, target.attr):
            yield _Target(dotted_name(target) or f"{UNKNOWN}{target.attr}", "built", target.value)


def _patched(source: Source, call: ast.Call) -> Iterator[_Target]:
    keywords = {each.arg: each.value for each in call.keywords if each.arg}
    named = (keywords[each] for each in ("target", "attribute", "name") if each in keywords)
    if not (given := [*call.args, *named]):
        return
    (first, *rest), how = given, called_name(call)
    if how == "patch" or (how == "setattr" and len(rest) + ("value" in keywords) < 2):
        yield from map(_Target, source.texts(first) or [f"{how}({UNKNOWN})"])
        return
    names = [*keywords] if how == "multiple" else [n for e in rest[:1] for n in source.texts(e)]
    for name in (each for each in names if "/" not in each):  # a loop may give paths beside names
        if owner := string_value(first) or source.imported(first):
            yield _Target(f"{owner}.{name}", owner=first)
        else:
            yield _Target(f"{dotted_name(first) or '..'}.{name}", "patched", first)


def _is_fake(source: Source, value: ast.expr, name: str) -> bool:
    """Whether it is a function of the test's own making that does not hand on to the real one."""
    if isinstance(value, ast.Call) and called_name(value) in _WRAPPERS and value.args:
        value = value.args[0]
    own = source.defined.get(value.id) if isinstance(value, ast.Name) else None
    is_mock = isinstance(value, ast.Call) and called_name(value).endswith("Mock")
    is_own = is_mock or isinstance(value, ast.Lambda) or isinstance(own, Function)
    return is_own and not _reaches(own or value, name)


def _overridden(source: Source) -> Iterator[str]:
    """Each as `Base.method`."""
    for node in (each for each in source.nodes if isinstance(each, ast.ClassDef)):
        bases = [_class_name(source, each) for each in node.bases]
        for method in node.body:
            if isinstance(method, Function) and not _reaches(method, method.name):
                yield from (f"{base}.{method.name}" for base in bases)


def _reaches(node: ast.AST, name: str) -> bool:
    return any(isinstance(each, ast.Attribute) and each.attr == name for each in ast.walk(node))
