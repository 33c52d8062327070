"""Gates on a name whose last producer the change removed."""

import ast
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from reviewbot.checks.stale_gate.gates import (
    Gate,
    access_path,
    gates,
    is_own_code,
    quoted,
    surplus_lines,
)
from reviewbot.checks.stale_gate.producers import (
    Producer,
    can_hold_producers,
    may_compute,
    may_produce,
    plainly_produced,
    producers,
)
from reviewbot.checks.stale_gate.receivers import (
    PARSED_ARGUMENTS,
    classes_of,
    lineage,
    may_come_from_outside,
)
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.mentions import words_of
from reviewbot.lang.python.module import read_module
from reviewbot.lang.python.resolver import Source
from reviewbot.model import Action, Edit, Step
from reviewbot.prose import code, count
from reviewbot.repo.blame import blame, history_is_cut
from reviewbot.repo.change import FileChange
from reviewbot.repo.search import Hits, search
from reviewbot.rule import Context, Fault, per_file, step

# The reads that each kind of producer can feed, the most telling kind first.
_FEEDS = {
    "flag": ("attribute", "key"),
    "field": ("attribute", "key"),
    "assignment": ("attribute",),
    "entry": ("key",),
    "keyword": ("key",),
    "key": ("key", "attribute"),
    "export": ("environment variable",),
}
_TESTS: dict[type[ast.cmpop], Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.In: operator.contains,
}


class _Removed(NamedTuple):
    name: str
    producers: list[Producer]

    @property
    def spellings(self) -> list[str]:
        flags = (flag for each in self.producers for flag in each.flags if flag.startswith("--"))
        return [self.name, *sorted({"--" + self.name.replace("_", "-"), *flags})]


def faults(context: Context, external: Sequence[str]) -> Iterator[Fault]:
    removed = [r for r in _removed(context) if not any(fnmatchcase(r.name, p) for p in external)]
    hits = search(context.head, {term for each in removed for term in each.spellings}, ["*.py"])
    left = []
    for each in removed:
        with context.reading():
            if sources := _readers(context, each, hits):
                left.append((each, sources))
    if not left:
        return
    # Data files are large, so they are searched only for the few names that are left.
    terms = {term for each, _ in left for term in each.spellings}
    others = search(
        context.head, terms, [":!*.py", ":!*.patch", ":!*.diff", ":!*.lock"], utf_16=True
    )
    unread = [e for e in (*hits.unreadable, *others.unreadable) if _may_hold_producers(e.path)]
    for each, sources in left:
        with context.reading():
            if _survives_outside_python(context, each, others):
                continue
            stale = [(s, found) for s in sources if (found := list(_stale(context, s, each)))]
            if stale and unread:
                context.skip_unreadable(*unread)
            else:
                yield from (_fault(context, source, found, hits) for source, found in stale)


def _may_hold_producers(path: str) -> bool:
    return can_hold_producers(path) and not is_test_code(path)


def _removed(context: Context) -> Iterator[_Removed]:
    found: dict[str, list[Producer]] = {}
    for file in context.change.files:
        with context.reading():
            for each in removed_from(context, file):
                found.setdefault(each.name, []).append(each)
    for name, every in found.items():
        if name.isidentifier() and len(name) > 1:
            yield _Removed(name, sorted(every, key=lambda each: list(_FEEDS).index(each.kind)))


@per_file
def removed_from(context: Context, file: FileChange) -> list[Producer]:
    path = file.old_file
    # Deleting a sample recipe or script does not take its options away from users.
    if not (path and _may_hold_producers(path) and (file.new_file or path.endswith(".py"))):
        return []
    kept = context.head.lines(file.new_file) if file.new_file else []
    lines = surplus_lines(context.base.lines(path), kept)
    if not (lines and (removed := producers(context.base, path, lines))):
        return []
    text = "\n".join(line for line in kept if not line.lstrip().startswith("#"))
    remaining = plainly_produced(path, text, {each.name for each in removed})
    return [each for each in removed if each.name not in remaining]


def _mentions(context: Context, removed: _Removed, hits: Hits) -> Iterator[tuple[str, str]]:
    """The path and text of each line that spells the name, outside tests."""
    for term in removed.spellings:
        for path, numbers in hits.of(term).items():
            if not is_test_code(path):
                lines = context.head.lines(path)
                yield from ((path, "".join(lines[number - 1 : number])) for number in numbers)


def _readers(context: Context, removed: _Removed, hits: Hits) -> list[Source]:
    """The files that branch on the name, provided that no Python file can still set it."""
    name, spellings = removed.name, removed.spellings
    lines = []
    for path, text in _mentions(context, removed, hits):
        if plainly_produced(path, text, spellings):
            return []
        lines.append((path, text))
    if not any(re.search(rf"""[."']{name}\b""", text) for _, text in lines):
        return []
    sources = []
    # The file that lost a producer is the likeliest to hold another, and is often parsed already.
    for path in sorted(dict(lines), key=lambda path: path not in context.change.by_new_path):
        module = read_module(context.head, path)
        if may_produce(module, name, spellings):
            return []
        if is_own_code(context, path) and any(gate.read.name == name for gate in gates(module)):
            sources.append(Source(path, module))
    for file in context.change.changed(".py") if sources else ():
        is_product = file.new_file and not is_test_code(file.path)
        if is_product and may_compute(read_module(context.head, file.path), spellings):
            return []
    return sources


def _survives_outside_python(context: Context, removed: _Removed, hits: Hits) -> bool:
    # Documentation can lag behind a flag or a field, but it is all that a user's key ever has.
    is_declared = removed.producers[0].kind in ("flag", "field")
    return any(
        not can_hold_producers(path) or plainly_produced(path, text, removed.spellings)
        for path, text in _mentions(context, removed, hits)
        if not (is_declared and path.endswith((".md", ".mdx", ".rst")))
    )


def _stale(context: Context, source: Source, removed: _Removed) -> Iterator[tuple[Gate, Producer]]:
    if (old_path := context.change.base_path(source.path)) is None:
        return
    before = {
        ast.dump(g.read.node): g.read.node for g in gates(read_module(context.base, old_path))
    }
    for gate in gates(source.module):
        # A read that this change wrote was written knowing that the producer is gone.
        old = before.get(ast.dump(gate.read.node)) if gate.read.name == removed.name else None
        if old is None or may_come_from_outside(context.head, source, gate):
            continue
        for producer in removed.producers[:5]:
            fed = _feeds(context, source, gate, producer)
            if fed is None:
                fed = _came_together(context, producer, source, old_path, old.lineno)
            if fed:
                yield gate, producer
                break


def _feeds(context: Context, source: Source, gate: Gate, producer: Producer) -> bool | None:
    """Whether the gate read this producer, and not a namesake. None if only history can tell."""
    read, module = gate.read, source.module
    if read.kind not in _FEEDS[producer.kind]:
        return False
    holder = "".join(access_path(module, read.receiver)[-1:])
    function = module.enclosing_function(read.node)
    if function and function.args.kwarg and function.args.kwarg.arg == holder:
        return producer.kind == "keyword" and producer.holder == function.name
    match producer.kind:
        case "keyword":
            return False
        case "flag" if any(file.new and file.new.is_gitlink for file in context.change.files):
            return False  # the new pin of a submodule may declare the flag
        case "flag" if words_of(holder) & PARSED_ARGUMENTS:
            return True
        case "field" if _may_be_inherited(context, producer):
            return False
        case "field" if classes := classes_of(context.head, source, read.receiver):
            return producer.holder in classes
        case "entry" if holder and holder == producer.holder:
            return True
        case "assignment" if read.fallback is None:
            return False  # the object's own class probably defines it
        case "key" if words_of(holder) & {"cfg", "config", "settings"}:
            return None
    return None if "_" in read.name.strip("_") else False  # one word is too common a name


def _may_be_inherited(context: Context, field: Producer) -> bool:
    """Whether the field's class could get it from a dependency, before the change or after."""
    sides = ((context.base, field.path), (context.head, context.change.head_path(field.path)))
    return any(
        owner.name == field.holder and lineage(snapshot, path, owner) is None
        for snapshot, path in sides
        if path
        for owner in read_module(snapshot, path).nodes(ast.ClassDef)
    )


def _came_together(
    context: Context, producer: Producer, reader: Source, old_path: str, old_line: int
) -> bool:
    first, second = (
        blame(context.change.repository, context.base.tree, path, [line])[line]
        for path, line in ((producer.path, producer.line), (old_path, old_line))
    )
    if first.is_boundary and second.is_boundary:
        question = (
            f"whether its gate on {code(producer.name)} came with the line that this PR deletes"
        )
        context.skip_unreadable(history_is_cut(reader.path, question))
        return False
    return first.sha == second.sha


def _fault(
    context: Context, source: Source, stale: Sequence[tuple[Gate, Producer]], hits: Hits
) -> Fault:
    from reviewbot.checks.stale_gate.simplify import assume

    (path, module), (first, producer) = source, stale[0]
    name = code(producer.name)
    what = f"the {producer.kind} {code(max(producer.flags, key=len, default=producer.name))}"
    tests = sum(map(is_test_code, hits.of(producer.name)))
    aside = f" outside tests, where it appears in {count(tests, 'file')}" if tests else ""
    removal = f"Base: {what} set it. This PR removes that."
    evidence = [
        step(removal, context.base, producer.path, producer.line),
        Step(text=f"Head: nothing in the repository sets {name} any more{aside}."),
    ]
    for gate, _ in stale:
        where = code(module.qualified_name(gate.term) or path)
        text = f"{where} still branches on {quoted(module, gate.term)}, which {_fate(gate)}."
        evidence.append(step(text, context.head, path, gate.term))
    edits: tuple[Edit, ...] = ()
    if len(stale) == 1 and (outcome := _outcome(first)) is not None:
        edits = assume(path, module, first.term, outcome, first.alias)
    advice = (
        f"If the behaviour behind {name} is still wanted, gate it on what replaces {what}. "
        "Otherwise delete the gate and the code that it cuts off."
    )
    return Fault(
        path=path,
        line=first.term.lineno,
        symbol=producer.name,
        summary=f"This PR removes the last producer of {name}, so the gate "
        f"{quoted(module, first.term)} {_fate(first)}.",
        origin="made-stale",
        evidence=evidence,
        actions=[Action(text=advice, edits=edits)],
    )


def _fate(gate: Gate) -> str:
    if gate.read.fallback is None:
        return f"now raises {'AttributeError' if gate.read.kind == 'attribute' else 'KeyError'}"
    if (outcome := _outcome(gate)) is None:
        return "now always sees the default"
    return f"is now always {str(outcome).lower()}"


def _outcome(gate: Gate) -> bool | None:
    """The term's truth where nothing sets the name; None if that raises or is unknown."""
    if gate.read.fallback is None or gate.converted:
        return None
    try:
        value = ast.literal_eval(gate.read.fallback)
        if gate.comparison:
            op, other = gate.comparison
            value = _TESTS[op](ast.literal_eval(other), value)
    except (KeyError, TypeError, ValueError):
        return None
    return bool(value) != gate.inverted
