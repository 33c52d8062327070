"""Where a missing module, name or keyword went, or what was probably meant."""

import ast
import difflib
import posixpath
from collections.abc import Iterable, Sequence
from contextlib import suppress
from keyword import iskeyword
from typing import NamedTuple

from reviewbot.checks.broken_import import rewrite
from reviewbot.checks.broken_import.verdicts import Break, Outcome
from reviewbot.errors import Unreadable
from reviewbot.impact.sides import Sides
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.bindings import Reference, module_bindings
from reviewbot.lang.python.finder import Location, module_name
from reviewbot.lang.python.module import Definition, Function, Module, per_module
from reviewbot.lang.python.resolver import Missing, Value, stem_of
from reviewbot.lang.python.skim import definition_line
from reviewbot.lang.python.sources import find_word
from reviewbot.model import Edit
from reviewbot.prose import code
from reviewbot.repo.snapshot import Snapshot

_COMPARED = 10
_SAME_BODY = 0.7
_SAME_NAME = 0.8


class Remedy(NamedTuple):
    finding: str  # a step of the evidence, at `path` and `line` of the head
    path: str
    line: int | None
    advice: str
    edits: tuple[Edit, ...]


def remedy(sides: Sides, broken: Break) -> Remedy | None:
    if broken.missing.kind == "keyword":
        return _other_keyword(broken)
    cure = _moved_module(sides, broken) or _moved_name(sides, broken)
    return cure or _renamed_name(sides, broken) or _similar_module(sides, broken)


def _other_keyword(broken: Break) -> Remedy | None:
    now, name = broken.now, broken.missing.name
    assert now.signature and isinstance(now.use.node, ast.keyword)
    call = now.module.parent(now.use.node)
    assert isinstance(call, ast.Call)
    taken = now.signature.parameters.keywords
    given = len(call.args) - (call.func is not now.use.context)  # as for `partial` and `replace`
    free = [each for each in taken[given:] if each not in {k.arg for k in call.keywords}]
    old = (
        broken.before.signature.parameters.keywords
        if broken.before and broken.before.signature
        else ()
    )
    if name in old:
        free = [each for each in free if each not in old]
        new = now.signature.parameters.keywords
        is_same_shape = len(old) == len(new) and _defaults(broken.before) == _defaults(now)
        in_place = is_same_shape and new[old.index(name)]
        match = in_place if in_place in free else _closest(name, free, 0.6)
        finding = f"It gained {code(match)} in its place."
    else:
        match = _closest(name, free, _SAME_NAME)
        finding = f"The nearest keyword is {code(match)}."
    if not match:
        return None
    target = now.signature.target
    advice = f"Pass {code(match)} instead of {code(name)}, if it means the same."
    return Remedy(finding, target.path, target.line, advice, rewrite.rename(now, name, match))


def _defaults(outcome: Outcome | None) -> list[str]:
    node = outcome.signature.target.node if outcome and outcome.signature else None
    return list(map(ast.dump, node.args.defaults)) if isinstance(node, Function) else []


def _moved_module(sides: Sides, broken: Break) -> Remedy | None:
    now, missing, before = broken.now, broken.missing, broken.before
    if not (before and now.reference):
        return None
    size = max(len(now.reference.module), missing.position + 1)
    whole = Reference(now.reference.level, now.reference.parts[:size])
    old = sides.base.lookup(before.path, whole)
    if not (isinstance(old, Location) and old.file):
        return None
    new = (
        sides.context.change.head_path(old.file) if old.file in sides.context.base.entries else None
    )
    if not (new and new.endswith(".py")) or (new == old.file and before.path == now.path):
        return None
    finding = f"{sides.context.words.change} renames it to {code(new)}."
    if new == old.file:
        finding = f"{sides.context.words.change} moves the importing file away from it."
    dotted = _spelling(sides, broken, new)
    if not _is_importable(dotted):
        return Remedy(finding, new, None, "Give the file a name that Python can import.", ())
    if size == len(now.reference.module):
        return _from_module(sides, broken, dotted, finding, new, None)
    edits = rewrite.import_module_as(now, missing.name, dotted)
    return Remedy(finding, new, None, f"Use {code(dotted)} instead.", edits)


def _moved_name(sides: Sides, broken: Break) -> Remedy | None:
    now, missing, tree = broken.now, broken.missing, sides.head.tree
    assert now.reference
    names = now.reference.parts[max(missing.position, len(now.reference.module)) :]
    if not names or now.use.kind == "patch":  # which belongs where the name is used
        return None
    name = names[0]
    beside = missing.owner.path if missing.owner else now.path
    prefix, snapshot, _ = tree.holder(beside)
    homes = {
        path: line
        for inner in (snapshot.derive(_definers, name) if snapshot else ())
        if (path := posixpath.join(prefix, inner)) != now.path
        and (not is_test_code(inner) or (missing.owner and is_test_code(missing.owner.path)))
        and _is_near(module_name(tree, path), module_name(tree, beside))
        and (line := definition_line(tree.text(path), name))
    }
    if broken.before and isinstance(broken.before.answer, Value):
        # A namesake that was there all along is something else, unless the name led to it.
        origin = sides.base.lookup(broken.before.path, now.reference)
        homes = {
            path: line
            for path, line in homes.items()
            if (isinstance(origin, Value) and origin.path == path)
            or sides.base.tree.kind(path) != "file"
            or not definition_line(sides.base.tree.text(path), name)
        }
    if len(homes) != 1:
        return None
    [(path, line)] = homes.items()
    dotted = _spelling(sides, broken, path)
    finding = f"{code(name)} is defined in {code(module_name(tree, path))}."
    return _from_module(sides, broken, dotted, finding, path, line, name)


def _from_module(
    sides: Sides,
    broken: Break,
    dotted: str,
    finding: str,
    path: str,
    line: int | None,
    name: str = "",
) -> Remedy:
    """Take from `dotted` those names of the statement that are lost and that it has."""
    now, statement = broken.now, broken.now.use.context
    edits: tuple[Edit, ...] = ()
    if isinstance(statement, ast.ImportFrom):
        home = Location(path, posixpath.dirname(path) if path.endswith("__init__.py") else None)
        is_module_gone = broken.missing.position < len(
            Reference.of(statement, statement.names[0]).module
        )
        movers = [
            alias.name
            for alias in statement.names
            if (is_module_gone or alias.name == name)
            and (
                alias.name == "*"
                or not isinstance(sides.head.member(home, alias.name, follow=False), Missing)
            )
        ]
        edits = rewrite.import_from(now, movers, dotted)
    elif not name:
        edits = rewrite.import_module_as(now, broken.missing.name, dotted)
    is_partial = name and broken.missing.kind == "name"
    advice = (
        f"Import {code(name)} from {code(dotted)}."
        if is_partial
        else f"Use {code(dotted)} instead."
    )
    return Remedy(finding, path, line, advice, edits)


def _renamed_name(sides: Sides, broken: Break) -> Remedy | None:
    now, name, owner = broken.now, broken.missing.name, broken.missing.owner
    if not (broken.missing.kind == "name" and isinstance(owner, Location) and owner.file):
        return None
    module = sides.head.tree.module(owner.file)
    bindings = module_bindings(module)
    choices = [each for each in bindings if each not in ("*", name)]
    finding = "The nearest name there is {}."
    was = broken.before.answer if broken.before else None
    if isinstance(was, Value):
        old_module = sides.base.tree.module(was.path)
        old = module_bindings(old_module)
        choices = [each for each in choices if each not in old]
        bodies = {each: _body(module, bindings[each][0].statement) for each in choices}
        body = _body(old_module, old[name][0].statement) if name in old else []
        # Comparing is slow, so of many names only the likeliest are compared.
        away = {each: abs(bindings[each][0].statement.lineno - was.line) for each in choices}
        choices = sorted(choices, key=lambda each: (bodies[each] != body, away[each]))[:_COMPARED]
        alike = [each for each in choices if body and _ratio(body, bodies[each]) >= _SAME_BODY]
        match = _closest(name, alike, 0) or _closest(name, choices, 0.7)
        finding = "It gained {}, " + ("with much the same code." if alike else "a similar name.")
    else:
        match = _closest(name, choices, 0.7)
    if not match:
        return None
    line = bindings[match][0].statement.lineno
    advice = f"Use {code(match)} instead of {code(name)}, if it means the same."
    edits = rewrite.rename(now, name, match)
    return Remedy(finding.format(code(match)), owner.file, line, advice, edits)


def _similar_module(sides: Sides, broken: Break) -> Remedy | None:
    now, missing, tree = broken.now, broken.missing, sides.head.tree
    if not (isinstance(missing.owner, Location) and missing.owner.folder and now.reference):
        return None
    files = {
        stem_of(each): f"{missing.owner.folder}/{each}"
        for each in tree.listing(missing.owner.folder)
    }
    if broken.before:
        files = {stem: path for stem, path in files.items() if not sides.base.tree.kind(path)}
    match = _closest(missing.name, filter(str.isidentifier, files), _SAME_NAME)
    if not match:
        return None
    advice = f"Use {code(match)} instead of {code(missing.name)}, if that is the one meant."
    edits = rewrite.rename(now, missing.name, match)
    return Remedy(f"The nearest module there is {code(match)}.", files[match], None, advice, edits)


def _spelling(sides: Sides, broken: Break, path: str) -> str:
    """How the importer would write a module: as it did, if that was relative or as a sibling."""
    now = broken.now
    assert now.reference
    folder = posixpath.dirname(now.path)
    inner = path.removeprefix(f"{folder}/").removesuffix(".py").removesuffix("/__init__")
    if folder and path.startswith(f"{folder}/") and inner != "__init__":
        if now.reference.level:
            return "." + inner.replace("/", ".")
        sibling = sides.head.lookup(now.path, Reference(0, tuple(inner.split("/"))))
        is_absolute = now.reference.module[0] == module_name(sides.head.tree, path).split(".")[0]
        if isinstance(sibling, Location) and not is_absolute:
            return inner.replace("/", ".")
    return module_name(sides.head.tree, path)


def _is_importable(dotted: str) -> bool:
    parts = dotted.lstrip(".").split(".")
    return all(part.isidentifier() and not iskeyword(part) for part in parts)


def _is_near(dotted: str, other: str) -> bool:
    """Whether a module can be imported, and is in the other's top-level package if there is one."""
    top, dot, _ = other.partition(".")
    return _is_importable(dotted) and (not dot or dotted.partition(".")[0] == top)


def _definers(snapshot: Snapshot, name: str) -> list[str]:
    pieces = f"def {name}", f"class {name}", f"{name} =", f"{name}:"
    found = []
    for path in find_word(snapshot, name).paths:
        with suppress(Unreadable):
            found += [path] * any(each in snapshot.text(path) for each in pieces)
    return found


@per_module
def _body(module: Module, statement: ast.stmt) -> list[str]:
    """The words of a definition or an assignment, without the name that it binds."""
    if isinstance(statement, Definition):
        return module.segment(statement).replace(statement.name, "").split()
    value = getattr(statement, "value", None)
    return module.segment(value).split() if value else []


def _ratio(first: Sequence[str], second: Sequence[str]) -> float:
    matcher = difflib.SequenceMatcher(None, first[:400], second[:400])
    return matcher.ratio() if matcher.quick_ratio() >= _SAME_BODY else 0


def _closest(word: str, choices: Iterable[str], cutoff: float) -> str | None:
    return next(iter(difflib.get_close_matches(word, list(choices), 1, cutoff)), None)
