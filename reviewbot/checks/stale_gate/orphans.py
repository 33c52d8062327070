"""Branches on a name whose last producer the change removed."""

import ast
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from reviewbot.checks.stale_gate.branches import Gate, gates
from reviewbot.checks.stale_gate.lines import is_own_code, removed_lines, written_as
from reviewbot.checks.stale_gate.producers import (
    Producer,
    can_hold_producers,
    may_compute,
    may_produce,
    plainly_produced,
    producers,
)
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.module import read_module
from reviewbot.lang.python.resolver import Source
from reviewbot.model import Action, Step
from reviewbot.prose import code, count
from reviewbot.repo.change import FileChange
from reviewbot.repo.search import Hits, search
from reviewbot.rule import Context, Fault, per_file, step

_DOCS = (".md", ".mdx", ".rst")
_READS_OF = {
    "flag": ("attribute", "key"),
    "field": ("attribute", "key"),
    "assignment": ("attribute",),
    "entry": ("key",),
    "keyword": ("key",),
    "key": ("key", "attribute"),
    "export": ("environment variable",),
}


def faults(context: Context, external: Sequence[str]) -> Iterator[Fault]:
    removed = _removed_producers(context)
    for name in list(removed):
        if any(fnmatchcase(name, pattern) for pattern in external):
            del removed[name]
    terms = {term for name, found in removed.items() for term in (name, *_spellings(name, found))}
    hits = search(context.head, terms, ["*.py"])
    orphans = {}
    for name, found in removed.items():
        with context.reading():
            if sources := _readers(context, name, found, hits):
                orphans[name] = sources
    if not orphans:
        return
    # Data files are large, so they are searched only for the few names that are left.
    terms = {term for name in orphans for term in (name, *_spellings(name, removed[name]))}
    not_python = [":!*.py", ":!*.patch", ":!*.diff", ":!*.lock"]
    others = search(context.head, terms, not_python, utf_16=True)
    unread = [e for e in (*hits.unreadable, *others.unreadable) if can_hold_producers(e.path)]
    unread = [error for error in unread if not is_test_code(error.path)]
    for name, sources in orphans.items():
        with context.reading():
            if _survives_outside_python(context, name, removed[name], others):
                continue
            found_faults = [f for s in sources for f in _in_file(context, s, removed[name], hits)]
            if found_faults and unread:
                context.skip_unreadable(*unread)  # any of them may hold a producer
            else:
                yield from found_faults


def _removed_producers(context: Context) -> dict[str, list[Producer]]:
    found: dict[str, list[Producer]] = {}
    for file in context.change.files:
        with context.reading():
            for each in producers_removed_from(context, file):
                found.setdefault(each.name, []).append(each)
    order = list(_READS_OF)
    return {
        name: sorted(each, key=lambda producer: order.index(producer.kind))
        for name, each in found.items()
        if name.isidentifier() and len(name) > 1
    }


@per_file
def producers_removed_from(context: Context, file: FileChange) -> Iterator[Producer]:
    path = file.old_file
    if not path or not can_hold_producers(path) or is_test_code(path):
        return
    # Deleting a sample recipe or script does not take its options away from users.
    if not (file.new_file or path.endswith(".py")):
        return
    if lines := removed_lines(context, file):
        kept = context.head.lines(file.new_file) if file.new_file else []
        text = "\n".join(line for line in kept if not line.lstrip().startswith("#"))
        removed = [
            each
            for each in producers(context.base, path, lines)
            # A public function's callers can still pass the keyword.
            if each.kind != "keyword" or each.holder.startswith("_")
        ]
        remaining = plainly_produced(path, text, {each.name for each in removed}) if removed else ()
        yield from (each for each in removed if each.name not in remaining)


def _spellings(name: str, found: Sequence[Producer]) -> list[str]:
    flags = (flag for each in found for flag in each.spellings if flag.startswith("--"))
    return sorted({"--" + name.replace("_", "-"), *flags})


def _places(name: str, found: Sequence[Producer], hits: Hits) -> Iterator[tuple[str, str, int]]:
    for term in (name, *_spellings(name, found)):
        for path, lines in hits.of(term).items():
            if not is_test_code(path):
                yield from ((term, path, line) for line in lines)


def _readers(context: Context, name: str, found: Sequence[Producer], hits: Hits) -> list[Source]:
    """The files that branch on the name, provided that no Python file can still set it."""
    head = context.head
    paths: dict[str, None] = {}
    could_be_read = False
    read = re.compile(rf"""[."']{name}\b""")
    for term, path, line in _places(name, found, hits):
        text = "".join(head.lines(path)[line - 1 : line])
        if plainly_produced(path, text, [term]):
            return []
        could_be_read = could_be_read or read.search(text) is not None
        paths[path] = None
    if not could_be_read:
        return []
    # The file that lost a producer is the likeliest to hold another, and is often parsed already.
    sources = []
    for path in sorted(paths, key=lambda path: path not in context.change.by_new_path):
        module = read_module(head, path)
        if may_produce(module, name, _spellings(name, found)):
            return []
        sources.append(Source(path, module))
    sources = [
        source
        for source in sources
        if is_own_code(context, source.path)
        and any(g.read.name == name for g in gates(source.module))
    ]
    changed = (file.new_file for file in context.change.changed(".py") if sources)
    names = [name, *_spellings(name, found)]
    for path in filter(None, changed):
        if not is_test_code(path) and may_compute(read_module(head, path), names):
            return []
    return sources


def _survives_outside_python(
    context: Context, name: str, found: Sequence[Producer], hits: Hits
) -> bool:
    # Documentation can lag behind a flag or a field, but it is all that a user's key ever has.
    is_declared = found[0].kind in ("flag", "field")
    for term, path, line in _places(name, found, hits):
        if path.endswith(_DOCS):
            if not is_declared:
                return True
        elif not can_hold_producers(path) or plainly_produced(
            path, "".join(context.head.lines(path)[line - 1 : line]), [term]
        ):
            return True
    return False


def _in_file(
    context: Context, source: Source, found: Sequence[Producer], hits: Hits
) -> Iterator[Fault]:
    from reviewbot.checks.stale_gate.provenance import may_come_from_outside, was_fed_by

    old_path = context.change.base_path(source.path)
    if old_path is None:
        return
    name = found[0].name
    before = {ast.dump(g.read.node): g for g in gates(read_module(context.base, old_path))}
    stale: list[tuple[Gate, Producer]] = []
    for gate in gates(source.module):
        # A read that this change wrote was written knowing that the producer is gone.
        old = before.get(ast.dump(gate.read.node)) if gate.read.name == name else None
        if old is None or may_come_from_outside(context, source, gate):
            continue
        for producer in found[:5]:
            if gate.read.kind in _READS_OF[producer.kind] and was_fed_by(
                context, source, gate, producer, (old_path, old.read.node.lineno)
            ):
                stale.append((gate, producer))
                break
    if stale:
        yield _fault(context, source, [gate for gate, _ in stale], stale[0][1], hits)


def _fault(
    context: Context, source: Source, stale: Sequence[Gate], producer: Producer, hits: Hits
) -> Fault:
    from reviewbot.checks.stale_gate.simplify import assume

    path, module = source
    first, name = stale[0], code(producer.name)
    what = f"the {producer.kind} {code(max(producer.spellings, key=len, default=producer.name))}"
    tests = [path for path in hits.of(producer.name) if is_test_code(path)]
    nothing = f"Head: nothing in the repository sets {name} any more"
    if tests:
        nothing += f" outside tests, where it appears in {count(len(tests), 'file')}"
    evidence = [
        step(
            f"Base: {what} set it. This PR removes that.",
            context.base,
            producer.path,
            producer.line,
        ),
        Step(text=f"{nothing}."),
    ]
    for gate in stale:
        where = code(module.qualified_name(gate.term) or path)
        text = (
            f"{where} still branches on {code(written_as(module, gate.term))}, which {_fate(gate)}."
        )
        evidence.append(step(text, context.head, path, gate.term))
    outcome = first.outcome_if_absent
    return Fault(
        path=path,
        line=first.term.lineno,
        symbol=producer.name,
        summary=f"This PR removes the last producer of {name}, so the gate "
        f"{code(written_as(module, first.term))} {_fate(first)}.",
        origin="made-stale",
        evidence=evidence,
        actions=[
            Action(
                text=f"If the behaviour behind {name} is still wanted, gate it on what replaces "
                f"{what}. Otherwise delete the gate and the code that it cuts off.",
                edits=()
                if outcome is None or len(stale) > 1
                else assume(path, module, first.term, outcome, first.alias),
            )
        ],
    )


def _fate(gate: Gate) -> str:
    if gate.read.fallback is None:
        return f"now raises {'AttributeError' if gate.read.kind == 'attribute' else 'KeyError'}"
    if (outcome := gate.outcome_if_absent) is None:
        return "now always sees the default"
    return f"is now always {str(outcome).lower()}"
