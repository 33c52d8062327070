"""Version checks that a raised dependency floor makes constant."""

import ast
from collections.abc import Collection, Iterator
from typing import NamedTuple

from packaging.requirements import Requirement

from reviewbot.checks.stale_gate.branches import branch_of, only_complains, terms
from reviewbot.checks.stale_gate.lines import is_own_code, written_as
from reviewbot.checks.stale_gate.version_values import Check
from reviewbot.checks.stale_gate.versions import Versions, results_of
from reviewbot.lang.data.declarations import PYTHON, Declaration, declarations, line_of
from reviewbot.lang.data.floors import floor_for
from reviewbot.lang.data.manifests import is_manifest
from reviewbot.lang.python.module import Function, Module, dotted_name, read_module
from reviewbot.lang.python.resolver import Source
from reviewbot.model import Action, Edit, Step
from reviewbot.prose import code
from reviewbot.repo.edits import overlap
from reviewbot.repo.search import search
from reviewbot.rule import Context, Fault, step

_SOURCES = ("__version__", "importlib.metadata", "importlib_metadata", "importlib import metadata")


class _Constant(NamedTuple):
    node: ast.Compare | ast.Call
    check: Check
    value: bool
    old: Declaration | None
    new: Declaration


def faults(context: Context, versions: Versions) -> Iterator[Fault]:
    packages = _changed_packages(context)
    if not packages:
        return
    for path in _candidates(context, versions, packages):
        with context.reading():
            source = Source(path, read_module(context.head, path))
            found: dict[str, list[_Constant]] = {}
            for constant in _constants(context, versions, source, packages):
                found.setdefault(ast.unparse(constant.node), []).append(constant)
            taken: list[Edit] = []
            for symbol, constants in found.items():
                yield _fault(context, source, symbol, constants, taken)


def _changed_packages(context: Context) -> set[str]:
    """Those with a declaration that differs. Deleting a low one raises a floor too."""
    before: set[tuple[str, ...]] = set()
    after: set[tuple[str, ...]] = set()
    for file in context.change.files:
        with context.reading():
            old, new = (
                declarations(snapshot, path) if path and is_manifest(path) else []
                for snapshot, path in ((context.base, file.old_file), (context.head, file.new_file))
            )
            for found, into in ((old, before), (new, after)):
                into.update(
                    (d.package, file.path, str((d.rank, d.marker, d.required))) for d in found
                )
    return {package for package, *_ in before ^ after}


def _candidates(context: Context, versions: Versions, packages: Collection[str]) -> list[str]:
    """The files that can get at a version: directly, or through any chain of helpers."""
    names = {"version_info"} if PYTHON in packages else set()
    names.update(_SOURCES if set(packages) - {PYTHON} else ())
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
                    names |= set(_carriers(versions, source, packages))
    return sorted(paths)


def _carriers(versions: Versions, source: Source, packages: Collection[str]) -> Iterator[str]:
    """The top-level functions and variables that give out a version, or compare one."""
    module = source.module
    named: list[tuple[str, ast.AST | None]] = [
        (node.name, node) for node in module.tree.body if isinstance(node, Function)
    ]
    for node in module.nodes(ast.Name):
        if isinstance(node.ctx, ast.Store) and not module.qualified_name(node):
            named.append((node.id, module.parent(node)))
    for name, statement in named:
        for result in results_of(statement) if statement else ():
            if versions.mentioned(source, result) & {None, *packages}:
                yield name
                break


def _constants(
    context: Context, versions: Versions, source: Source, packages: Collection[str]
) -> Iterator[_Constant]:
    module = source.module
    old_path = context.change.base_path(source.path)
    if old_path is None:
        return
    # A call with no argument only repeats the answer of a check that is reported where it stands.
    calls = [call for call in module.nodes(ast.Call) if _could_ask(call)]
    nodes: list[ast.Compare | ast.Call] = [*module.nodes(ast.Compare), *calls]
    for node in sorted(nodes, key=lambda node: node.lineno):
        checks = versions.checks(source, node)
        check = next(filter(None, checks), None)
        if check is None or (package := check.installed.package or "") not in packages:
            continue
        old = floor_for(context.base, old_path, package)
        new = floor_for(context.head, source.path, package)
        value = _outcome(checks, package, new)
        if new is None or value is None or _outcome(checks, package, old) is not None:
            continue
        if _was_out_of_reach(checks, old):
            continue
        branch = branch_of(module, node)
        # An error for exactly what the floor rules out is how the floor is enforced at run time.
        enforces = branch and only_complains(branch) and branch.test in (node, module.parent(node))
        if enforces and check.version == new.floor and not _trips(module, node, value):
            continue
        if _was_there(context, old_path, node):
            yield _Constant(node, check, value, old, new)


def _could_ask(call: ast.Call) -> bool:
    """Following a call parses its home, so only those that pass something like a version are."""
    for argument in [*call.args, *(keyword.value for keyword in call.keywords)]:
        match argument:
            case ast.Constant(value=str(text)) if text[:1].isdigit():
                return True
            case ast.Name(id=name) | ast.Attribute(attr=name) if (
                name.isupper() or "version" in name
            ):
                return True
            case ast.Tuple(elts=[ast.Constant(value=int()), *_]) | ast.Constant(value=int()):
                if "version" in (dotted_name(call.func) or "").lower():
                    return True
    return False


def _outcome(checks: list[Check | None], package: str, floor: Declaration | None) -> bool | None:
    if floor is None or floor.floor is None:
        return None
    outcomes = {
        check.outcome(floor.floor, floor.excludes_floor)
        if check and check.installed.package == package
        else None
        for check in checks
    }
    return False if False in outcomes else None if None in outcomes else True


def _was_out_of_reach(checks: list[Check | None], old: Declaration | None) -> bool:
    """Whether it asks for one version, or a range, above the base's ceiling.

    A pin that steps over those leaves the answer as it was.
    """
    if old is None or old.floor is None:
        return False
    allowed = Requirement(old.text).specifier
    starts = ("==", "!=", ">=", ">") if len(checks) > 1 else ("==", "!=")
    return any(
        check.version > old.floor and not allowed.contains(check.version, prereleases=True)
        for check in checks
        if check and check.op in starts
    )


def _trips(module: Module, node: ast.expr, value: bool) -> bool:
    """Whether the check is all of an `assert` or a complaint, which now always goes off."""
    branch = branch_of(module, node)
    if branch is None or not only_complains(branch):
        return False
    (_, positive), *others = terms(branch.test)
    return not others and (value == positive) != isinstance(branch, ast.Assert)


def _was_there(context: Context, old_path: str, node: ast.expr) -> bool:
    """A check that comes with the new floor was written knowing it."""
    if old_path not in context.change.by_old_path:
        return True
    wanted = ast.dump(node)
    return any(ast.dump(n) == wanted for n in read_module(context.base, old_path).nodes(type(node)))


def _fault(
    context: Context, source: Source, symbol: str, constants: list[_Constant], taken: list[Edit]
) -> Fault:
    from reviewbot.checks.stale_gate.simplify import assume

    path, module = source
    node, check, value, old, new = constants[0]
    written, answer, floor = code(written_as(module, node)), str(value).lower(), code(new.text)
    evidence = [
        step(
            f"Base: the floor was {code(old.text)}.",
            context.base,
            old.path,
            line_of(context.base, old),
        )
        if old
        else Step(text=f"Base: {code(new.package)} had no floor that held for every installation."),
        step(f"Head: the floor is {floor}.", context.head, new.path, line_of(context.head, new)),
    ]
    if check.node is not node:
        helper = code(dotted_name(getattr(node, "func", node)))
        meaning = f"{helper} compares the installed {code(new.package)} with its argument."
        evidence.append(step(meaning, context.head, check.path, check.node))
    edits: list[Edit] = []
    for each in constants:
        text = f"So {written} is {answer} for every version that may be installed."
        if _trips(module, each.node, value):
            text += " The error or warning that depends on it now always goes off."
        evidence.append(step(text, context.head, path, each.node))
        proposed = assume(path, module, each.node, value)
        # The diffs of one file are shown together, so they must apply together.
        if not any(overlap(edit, other) for edit in proposed for other in taken):
            edits += proposed
            taken += proposed
    return Fault(
        path=path,
        line=node.lineno,
        symbol=symbol,
        summary=f"{written} is always {answer} now that this PR requires {floor}.",
        origin="made-stale",
        evidence=evidence,
        actions=[
            Action(
                text="Drop the constant check, and any code that only an older version reaches. "
                f"If older versions must still work, lower the floor in {code(new.path)} instead.",
                edits=tuple(edits),
            )
        ],
        group=f"This PR requires {floor}, which makes the checks for older versions constant.",
    )
