"""A test opens a repository file by a relative path, and CI runs pytest from another directory.

Such a test passes for its author and fails in CI. The tree must prove both halves:

- **The read.** A test, a fixture or a module opens, lists or asserts a relative path to a file of
  the repository, perhaps through a loader such as `torch.load` or a function of yours.
- **The run.** A script, GitHub or GitLab CI, a Makefile, tox, nox, a Dockerfile or Python runs that
  test from where the path names nothing. Volumes and Dockerfiles place a container's folders.

Old tests are reported when a change moves their directory.

### When it stays quiet

- The path is joined to something unknown.
- The test or a fixture changes directory, or mocks the read.
- The file is written, copied or checked for first, or expected to be missing.
- The test is skipped or left out.
- The directory is a `${NAME:-default}`, and CI sets that name somewhere.

### Fix

`--fix` joins the path to `Path(__file__).resolve().parents[n]`. The edit is only shown where it
could change the test's meaning.

### Limits

Variables set in CI's web settings are not seen. Paths are not followed through dictionaries,
imported constants or a conftest's return values.
"""

import posixpath
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from reviewbot.lang.locations import resolve
from reviewbot.model import Origin, Severity, Step
from reviewbot.prose import code, count, listing
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, step

if TYPE_CHECKING:
    from reviewbot.checks.path_anchoring.misses import Miss

SEVERITY: Severity = "blocker"

_VERBS = {"opens": "opens", "lists": "lists", "globs": "searches", "probes": "requires"}


def check(context: Context) -> Iterator[Fault]:
    from reviewbot.checks.path_anchoring.suspects import suspects

    if paths := list(suspects(context)):
        from reviewbot.checks.path_anchoring.misses import new_misses

        for found, origin in new_misses(context, paths):
            for symbol, misses in _by_symbol(found).items():
                yield _fault(context.head, symbol, misses, origin)


def _by_symbol(misses: "Sequence[Miss]") -> "dict[str, list[Miss]]":
    """One expression is one fault, however many values it takes, and so is one path."""
    by_node: dict[object, list[Miss]] = {}
    for miss in misses:
        by_node.setdefault(miss.read.start.node, []).append(miss)
    by_symbol: dict[str, list[Miss]] = {}
    for group in by_node.values():
        paths = [miss.read.relative for miss in group]
        by_symbol.setdefault(posixpath.commonpath(paths) or min(paths), []).extend(group)
    return by_symbol


def _fault(head: Snapshot, symbol: str, misses: "list[Miss]", origin: Origin) -> Fault:
    from reviewbot.checks.path_anchoring.fix import anchoring_action, precedent
    from reviewbot.checks.path_anchoring.pytest_options import stop_of

    first = misses[0]
    run, folder, stop = first.run, _folder(first.run.directory), stop_of(first.run)
    paths = list(dict.fromkeys(miss.read.relative for miss in misses))
    shown = listing([code(path) for path in paths], limit=3)
    tests = list(dict.fromkeys(miss.entry.name for miss in misses))
    who = code(tests[0]) if tests[0] else "Importing this module"
    summary = f"{who} {_VERBS[first.read.use]} {shown} relative to the current directory, so it "
    summary += "finds nothing" if first.read.use == "globs" else "fails"
    summary += f" in CI, which runs pytest from {folder}"
    if stop and stop.after == 1 and first.read.use != "globs" and tests[0]:
        summary += f", and {code(stop.option)} then aborts the whole shard"

    evidence = [*_run_steps(head, first), _read_step(head, first), _outcome_step(head, misses)]
    if stop:
        where = f"{code('addopts')} has" if stop.in_addopts else "The command passes"
        when = "the first failure stops" if stop.after == 1 else f"{stop.after} failures stop"
        evidence.append(
            step(f"{where} {code(stop.option)}, so {when} the shard.", head, *stop.site)
        )
    if found := precedent(head, first.read.relative, first.path):
        text = f"The precedent here is to build such a path from {code('__file__')}."
        evidence.append(step(text, head, *found))
    cause = run.command.moved_by or run.command.site
    group = f"{code(cause.path)} now runs pytest from {folder}, "
    group += "where the relative paths of existing tests lead nowhere."
    if origin != "made-stale":
        group = f"Relative paths in tests lead nowhere in CI, which runs pytest from {folder}."
    return Fault(
        path=first.path,
        line=first.read.start.node.lineno,
        symbol=symbol,
        error_names=paths,
        summary=f"{summary}.",
        origin=origin,
        evidence=evidence,
        actions=[anchoring_action(head, misses)],
        group=group,
    )


def _run_steps(head: Snapshot, miss: "Miss") -> Iterator[Step]:
    command, folder = miss.run.command, _folder(miss.run.directory)
    if moved := command.moved_by:
        # A command inside a folded or built string may be placed a little off its line.
        line = "".join(head.lines(moved.path)[moved.line - 1 : moved.line]).strip(" \t\\-")
        is_shown = any(word in line.lower() for word in ("cd ", "pushd ", "dir", "cwd", "-w "))
        does = f"has {code(line, limit=80)}" if is_shown else "changes directory"
        yield step(f"{code(moved.path)} {does}, so pytest runs from {folder}.", head, *moved)
    else:
        yield step(f"{code(command.site.path)} runs pytest from {folder}.", head, *command.site)
    target = miss.run.selection.target_of(miss.test_path) or ""
    selected = _folder(target) if target in head.folders else code(target)
    if command.callers:
        lane, script = command.callers[-1], code(command.site.path)
        text = f"{code(lane.path)} calls {script}, and that run collects {selected}."
        yield step(text, head, *lane)
    else:
        yield step(f"That run collects {selected}.", head, *command.site)


def _read_step(head: Snapshot, miss: "Miss") -> Step:
    *callers, last = miss.read.hops
    reader = code(last.name.removeprefix("pathlib.").removeprefix("omegaconf."))
    if last.source.path == miss.path:
        text = f"{reader} takes the path as given, from the current directory."
    else:
        entry = next(hop for hop in reversed(callers) if hop.source.path == miss.path)
        name = code(entry.name.rpartition(".")[2])
        text = f"{name} hands the path to {reader} as given. There is no repo-root lookup."
    return step(text, head, last.source.path, last.call)


def _outcome_step(head: Snapshot, misses: "list[Miss]") -> Step:
    first = misses[0]
    absent = {resolve(m.run.directory, m.read.relative) for m in misses}
    text = "The paths resolve" if len(absent) > 1 else "The path resolves"
    text += f" to {listing([code(each) for each in sorted(absent)], limit=3)}, where nothing exists"
    tests = {miss.entry.name for miss in misses}
    who = count(len(tests), "test") if len(tests) > 1 else "the test"
    if not first.entry.name:
        who = "collection"
    outcome = {
        "globs": "the search matches nothing, and raises no error",
        "probes": f"{who} cannot pass",
    }.get(first.read.use, f"{code('FileNotFoundError')} ends {who}")
    text += f", so {outcome}. It works from {_folder(first.homes[0])}."
    return step(text, head, first.path, first.read.start.node)


def _folder(path: str) -> str:
    return code(f"{path}/") if path else "the repository root"
