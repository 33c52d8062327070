"""Version checks that a raised dependency floor makes constant."""

import ast
from collections.abc import Collection, Iterator
from typing import NamedTuple

from packaging.requirements import Requirement

from reviewbot.checks.stale_gate.gates import branch_of, is_own_code, only_complains, quoted, terms
from reviewbot.checks.stale_gate.simplify import assume
from reviewbot.checks.stale_gate.versions import Check, Versions
from reviewbot.lang.data.declarations import PYTHON, Declaration, declarations, line_of
from reviewbot.lang.data.floors import floor_for
from reviewbot.lang.data.manifests import is_manifest
from reviewbot.lang.python.bindings import module_bindings
from reviewbot.lang.python.module import (
    Function,
    Module,
    dotted_name,
    last_name,
    read_module,
    string_value,
    uncalled,
)
from reviewbot.lang.python.resolver import Source
from reviewbot.model import Action, Edit, Step
from reviewbot.prose import code
from reviewbot.repo.edits import overlap
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, step

_SOURCES = ("__version__", "importlib.metadata", "importlib_metadata", "importlib import metadata")


class _Constant(NamedTuple):
    node: ast.expr
    check: Check
    value: bool
    old: Declaration | None
    new: Declaration


def faults(context: Context, versions: Versions) -> Iterator[Fault]:
    packages: set[str] = set()
    for file in context.change.files:
        with context.reading():  # deleting a low declaration raises a floor too
            old, new = (
                _declared(context.base, file.old_file),
                _declared(context.head, file.new_file),
            )
            packages.update(package for package, _ in old ^ new)
    for path in _candidates(context, versions, packages):
        with context.reading():
            source = Source(path, read_module(context.head, path))
            found: dict[str, list[_Constant]] = {}
            for constant in _constants(context, versions, source, packages):
                found.setdefault(ast.unparse(constant.node), []).append(constant)
            taken: list[Edit] = []
            for symbol, constants in found.items():
                yield _fault(context, source, symbol, constants, taken)


def _declared(snapshot: Snapshot, path: str | None) -> set[tuple[str, str]]:
    found = declarations(snapshot, path) if path and is_manifest(path) else []
    return {(each.package, str((each.rank, each.marker, each.required))) for each in found}


def _candidates(context: Context, versions: Versions, packages: set[str]) -> list[str]:
    """The files that can get at a version: directly, or through any chain of helpers."""
    names = {"version_info"} if PYTHON in packages else set()
    names.update(_SOURCES if packages - {PYTHON} else ())
    searched: set[str] = set()
    paths: set[str] = set()
    while wanted := names - searched:
        searched |= wanted
        hits = search(context.head, wanted, ["*.py"])
        context.skip_unreadable(*(e for e in hits.unreadable if is_own_code(context, e.path)))
        for path in hits.paths:
            # setup.py runs before anything has enforced the floors.
            if is_own_code(context, path) and not is_manifest(path):
                paths.add(path)
                with context.reading():
                    source = Source(path, read_module(context.head, path))
                    for name, result in _results(source.module):
                        if versions.mentioned(source, result) & {None, *packages}:
                            names.add(name)
    return sorted(paths)


def _results(module: Module) -> Iterator[tuple[str, ast.expr]]:
    """What each top-level variable holds, and each top-level function returns."""
    for name, bindings in module_bindings(module).items():
        for each in bindings:
            if isinstance(each.node, Function):
                returns = (node for node in ast.walk(each.node) if isinstance(node, ast.Return))
                yield from ((name, node.value) for node in returns if node.value)
            elif each.value:
                yield name, each.value


def _constants(
    context: Context, versions: Versions, source: Source, packages: Collection[str]
) -> Iterator[_Constant]:
    module = source.module
    if (old_path := context.change.base_path(source.path)) is None:
        return
    nodes = [*module.nodes(ast.Compare), *filter(_passes_a_version, module.nodes(ast.Call))]
    for node in sorted(nodes, key=lambda node: node.lineno):
        checks = versions.checks(source, node)
        check = next(filter(None, checks), None)
        if check is None or (package := check.installed.package or "") not in packages:
            continue
        old = floor_for(context.base, old_path, package)
        new = floor_for(context.head, source.path, package)
        if new is None or (value := _outcome(checks, new)) is None:
            continue
        if old and (_outcome(checks, old) is not None or _was_out_of_reach(checks, old)):
            continue
        # An error for exactly what the floor rules out is how the floor is enforced at run time.
        branch = branch_of(module, node)
        enforces = branch and only_complains(branch) and branch.test in (node, module.parent(node))
        if enforces and check.version == new.floor and not _trips(module, node, value):
            continue
        # A check that comes with the new floor was written knowing it.
        if ast.dump(node) in map(ast.dump, read_module(context.base, old_path).nodes(type(node))):
            yield _Constant(node, check, value, old, new)


def _passes_a_version(call: ast.Call) -> bool:
    """Following a call parses its home. One with no argument is reported there, if at all."""
    for argument in [*call.args, *(keyword.value for keyword in call.keywords)]:
        name = last_name(argument)
        if (string_value(argument) or "")[:1].isdigit() or name.isupper() or "version" in name:
            return True
        match argument:
            case ast.Tuple(elts=[ast.Constant(value=int()), *_]) | ast.Constant(value=int()):
                if "version" in (dotted_name(call.func) or "").lower():
                    return True
    return False


def _outcome(checks: list[Check | None], floor: Declaration) -> bool | None:
    outcomes = {check.outcome(floor) if check else None for check in checks}
    return False if False in outcomes else None if None in outcomes else True


def _was_out_of_reach(checks: list[Check | None], old: Declaration) -> bool:
    """Whether it asks for one version, or a range, above the base's ceiling.

    A pin that steps over those leaves the answer as it was.
    """
    allowed = Requirement(old.text).specifier
    starts = ("==", "!=", ">=", ">") if len(checks) > 1 else ("==", "!=")
    return any(
        check.version > old.floor and not allowed.contains(check.version, prereleases=True)
        for check in checks
        if check and old.floor and check.op in starts
    )


def _trips(module: Module, node: ast.expr, value: bool) -> bool:
    """Whether the check is all of an `assert` or a complaint, which now always goes off."""
    branch = branch_of(module, node)
    if branch is None or not only_complains(branch):
        return False
    (_, positive), *others = terms(branch.test)
    return not others and (value == positive) != isinstance(branch, ast.Assert)


def _fault(
    context: Context, source: Source, symbol: str, constants: list[_Constant], taken: list[Edit]
) -> Fault:
    (path, module), base, head = source, context.base, context.head
    node, check, value, old, new = constants[0]
    written, answer, floor = quoted(module, node), str(value).lower(), code(new.text)
    evidence = [
        step(f"Base: the floor was {code(old.text)}.", base, old.path, line_of(base, old))
        if old
        else Step(text=f"Base: {code(new.package)} had no floor that held for every installation."),
        step(f"Head: the floor is {floor}.", head, new.path, line_of(head, new)),
    ]
    if check.node is not node:
        helper = code(dotted_name(uncalled(node)))
        meaning = f"{helper} compares the installed {code(new.package)} with its argument."
        evidence.append(step(meaning, head, check.path, check.node))
    edits: list[Edit] = []
    for each in constants:
        text = f"So {written} is {answer} for every version that may be installed."
        if _trips(module, each.node, value):
            text += " The error or warning that depends on it now always goes off."
        evidence.append(step(text, head, path, each.node))
        proposed = assume(path, module, each.node, value)
        # The diffs of one file are shown together, so they must apply together.
        if not any(overlap(edit, other) for edit in proposed for other in taken):
            edits += proposed
            taken += proposed
    trips = any(_trips(module, each.node, value) for each in constants)
    advice = (
        "Drop the constant check, and any code that only an older version reaches. "
        f"If older versions must still work, lower the floor in {code(new.path)} instead."
    )
    return Fault(
        path=path,
        line=node.lineno,
        symbol=symbol,
        summary=f"{written} is always {answer} now that this PR requires {floor}.",
        origin="made-stale",
        evidence=evidence,
        actions=[Action(text=advice, edits=tuple(edits))],
        severity=None if trips else "note",
        group=None if trips else "This PR raises version floors, which makes some checks constant.",
    )
