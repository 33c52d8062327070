"""What changed files may have stopped offering. It narrows the search, and proves nothing."""

import ast
import posixpath
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.impact.sides import Sides
from reviewbot.lang.layout import is_test_module
from reviewbot.lang.python.bindings import Binding, class_bindings, effective, module_bindings
from reviewbot.lang.python.calls import Parameters
from reviewbot.lang.python.classes import header_name
from reviewbot.lang.python.exports import dynamic_names, hooks_imports, star_names
from reviewbot.lang.python.fields import fields_of
from reviewbot.lang.python.module import Definition, Function, Module
from reviewbot.repo.change import FileChange
from reviewbot.rule import InTurns, Round, Turn


class Loss(NamedTuple):
    """A module's path with names, or a callable's name with keywords. None is any of them."""

    kind: Literal["module", "function", "class"]
    owner: str
    words: frozenset[str] | None

    @property
    def names(self) -> frozenset[str] | None:
        """One of which its users spell."""
        return self.words if self.kind == "module" else frozenset([self.owner])


def losses(sides: Sides) -> InTurns[list[Loss]]:
    """A rename is a file that goes and one that comes, and also one that is edited."""
    found: list[Loss] = []
    for file in sides.context.change.files:
        old, new = _python_paths(file)
        if old and old != new:
            found.append(Loss("module", old, None))
        if new and new != old and _hides_a_module(sides, new):
            found.append(Loss("module", new, None))
        if old and new and file.old != file.new:
            yield Turn(Round.EDITS, new)
            with sides.reading():
                found += list(_compare(sides, old, new))
    for old, new in sides.changed_in_submodules():
        if new is None:
            found.append(Loss("module", old, None))
            continue
        yield Turn(Round.BUMPS, old)
        with sides.reading():
            lost = _compare(sides, old, new)
            found += (e for e in lost if not e.names or sides.may_concern(new, *e.names))
    return found


def _python_paths(file: FileChange) -> tuple[str | None, str | None]:
    old, new = (p if p and p.endswith(".py") else None for p in (file.old_path, file.new_path))
    return old, new


def _compare(sides: Sides, old: str, new: str) -> Iterable[Loss]:
    try:
        before = sides.base.tree.module(old)
    except Unreadable:
        return [Loss("module", old, None)]
    return _between(new, before, sides.head.tree.module(new))


def _hides_a_module(sides: Sides, path: str) -> bool:
    folder, name = posixpath.split(path)
    return name == "__init__.py" and sides.base.tree.kind(f"{folder}.py") is not None


def _between(path: str, before: Module, after: Module) -> Iterator[Loss]:
    old, new = module_bindings(before), module_bindings(after)
    names = _real_names(before) - _real_names(after) - {"*"}
    served, listed = dynamic_names(before), star_names(before)
    still_served, still_listed = dynamic_names(after), star_names(after)
    names |= (served or set()) - (still_served or set())
    if still_listed is not None:
        names |= (old.keys() if listed is None else listed) - still_listed
    if is_test_module(path):
        names = {name for name in names if not name.startswith(("test", "Test"))}
    old_stars, new_stars = ({each.imported for each in side.get("*", ())} for side in (old, new))
    if (
        old_stars - new_stars
        or (served is None and still_served is not None)
        or (hooks_imports(before.source) and not hooks_imports(after.source))
    ):
        yield Loss("module", path, None)
    elif names:
        yield Loss("module", path, frozenset(names))

    for name in old.keys() & new.keys():
        was, now = effective(old[name]), effective(new[name])
        if was and now:
            yield from _of_binding(path, name, (before, was), (after, now))


def _real_names(module: Module) -> set[str]:
    return {
        name
        for name, bindings in module_bindings(module).items()
        if not all(each.is_typing_only for each in bindings)
    }


def _of_binding(
    path: str, name: str, before: tuple[Module, Binding], after: tuple[Module, Binding]
) -> Iterator[Loss]:
    (old_module, was), (new_module, now) = before, after
    old, new = was.node, now.node
    if isinstance(old, Function) and isinstance(new, Function):
        yield from _of_function("function", name, old, new)
    elif isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
        if _header(old_module, old) != _header(new_module, new):
            yield Loss("class", name, None)
        yield from _of_class(old, new)
    elif (
        isinstance(old, Definition)
        or isinstance(new, Definition)
        or (path.endswith("__init__.py") and was.imported != now.imported)
        or _alias(was) != _alias(now)
    ):
        yield Loss("class", name, None)


def _of_class(old: ast.ClassDef, new: ast.ClassDef) -> Iterator[Loss]:
    before, after = ({one.name for one in fields_of(each) if one.is_taken} for each in (old, new))
    withheld = set(fields_of(new)) - set(fields_of(old))
    if lost := (before - after) | {one.name for one in withheld if not one.is_taken}:
        yield Loss("class", new.name, frozenset(lost))
    was, now = _methods(old), _methods(new)
    if ("__init__" in was) != ("__init__" in now):
        yield Loss("class", new.name, None)
    for name, method in was.items():
        if name == "__init__" and name in now:
            yield from _of_function("class", new.name, method, now[name])
        elif name in now:
            yield from _of_function("function", name, method, now[name])
        elif new.bases and not name.startswith(("test", "__")):  # an inherited one takes over
            yield Loss("function", name, None if method.args.kwarg else _keywords(method))


def _of_function(
    kind: Literal["function", "class"], name: str, old: Function, new: Function
) -> Iterator[Loss]:
    if new.args.kwarg or name.startswith("test_"):
        return
    if old.args.kwarg or len(old.decorator_list) > len(new.decorator_list):
        yield Loss(kind, name, None)
    elif lost := _keywords(old) - _keywords(new):
        yield Loss(kind, name, lost)


def _keywords(function: Function) -> frozenset[str]:
    return frozenset(Parameters.of(function, is_bound=False).keywords)


def _methods(node: ast.ClassDef) -> dict[str, Function]:
    last = {name: bindings[-1].node for name, bindings in class_bindings(node).items()}
    return {name: each for name, each in last.items() if isinstance(each, Function)}


def _header(module: Module, node: ast.ClassDef) -> list[str]:
    return [
        *(header_name(module, node, each) for each in node.bases),
        *(ast.dump(each) for each in (*node.decorator_list, *node.keywords)),
    ]


def _alias(binding: Binding) -> str | None:
    return ast.dump(binding.value) if isinstance(binding.value, ast.Name | ast.Attribute) else None
