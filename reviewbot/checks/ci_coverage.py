"""The change touches paths that CI tests only under a label which the pull request lacks.

Where labels choose the tests, a green run may never have reached the changed files. The settings or
the pack say which paths need which labels. It does not know whether CI has run.

### When it stays quiet

- The labels are unknown. Give them with `--label`.
- The pull request has one of `skip-labels`.
- The file is deleted, or is Python in which only comments, docstrings or layout change.

### Settings

```toml
[rules.ci-coverage]
skip-labels = ["Skip CI"]

[[rules.ci-coverage.require]]  # put the most demanding first
paths = ["/tests/gpu/"]
labels = ["CI:gpu", "CI:full"]  # any will do; the first is suggested
reason = "GPU tests run only under these labels."
source = ".github/workflows/ci.yml"  # optional: the entry holds only while this names a label
only = { files = ["/tests/suites/*.txt"], pattern = "^{path}$" }
unless = [{ label = "CI:fast", files = ["/tests/suites/fast.txt"], pattern = "^{path}$" }]
```

The optional `only` narrows the entry to files that a list names. `unless` exempts such files, if
the pull request has its `label`. A pattern is a regular expression, with the changed file's
`{path}` or `{folder}`.
"""

import ast
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import Field

from reviewbot.config import Globs, Pattern, RuleOptions, Table
from reviewbot.errors import Unreadable
from reviewbot.model import Action, Step
from reviewbot.prose import code, count, listing
from reviewbot.repo import globs
from reviewbot.repo.change import FileChange
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, step

SEVERITY = "warning"
_SHOWN = 3


class Listing(Table):
    files: Globs
    pattern: Pattern


class Exemption(Listing):
    label: str | None = None


class Requirement(Table):
    paths: Globs
    labels: Annotated[tuple[str, ...], Field(min_length=1)]
    reason: str
    source: str | None = None
    only: Listing | None = None
    unless: tuple[Exemption, ...] = ()


class Options(RuleOptions):
    require: tuple[Requirement, ...] = ()
    skip_labels: tuple[str, ...] = ()


def check(context: Context) -> Iterator[Fault]:
    options, labels = context.options(Options), context.review.pull_request.labels
    if not options.require:
        context.stand_down("no map from paths to labels is set")
    elif labels is None:
        context.stand_down("no --label was given")
    elif set(labels).isdisjoint(options.skip_labels):
        unmet: dict[str, list[tuple[Requirement, list[str]]]] = {}
        for each in options.require:
            with context.reading():
                if paths := _uncovered(context, each, labels):
                    label = next((known for known in unmet if known in each.labels), each.labels[0])
                    unmet.setdefault(label, []).append((each, paths))
        for label, needs in unmet.items():
            yield _fault(context, label, needs, labels)


def _uncovered(context: Context, need: Requirement, labels: Sequence[str]) -> list[str]:
    if not set(labels).isdisjoint(need.labels):
        return []
    head = context.head
    files = [
        file
        for file in context.change.files
        if file.new and globs.matches(file.path, need.paths) and not context.is_excluded(file.path)
    ]
    if not files:
        return []
    if need.source and _source_line(head, need) is None:
        label, source = code(need.labels[0]), code(need.source)
        context.details.append(f"{label} is not asked for, since no {source} names it")
        return []
    exemptions = [each for each in need.unless if each.label in (None, *labels)]
    return [
        file.path
        for file in files
        if (need.only is None or _is_listed(head, need.only, file.path))
        and not any(_is_listed(head, each, file.path) for each in exemptions)
        and not _is_cosmetic(context, file)
    ]


def _source_line(head: Snapshot, need: Requirement) -> int | None:
    if need.source is None or need.source not in head.entries:
        return None
    lines = list(enumerate(head.lines(need.source), 1))
    return next((n for label in need.labels for n, line in lines if label in line), None)


def _is_listed(head: Snapshot, where: Listing, path: str) -> bool:
    folder = posixpath.basename(posixpath.dirname(path))
    pattern = where.pattern.replace("{path}", re.escape(path))
    regex = re.compile(pattern.replace("{folder}", re.escape(folder)), re.MULTILINE)
    return globs.matches(path, where.files) or any(
        map(regex.search, head.derive(_texts, where.files))
    )


def _texts(head: Snapshot, patterns: tuple[str, ...]) -> list[str]:
    return [head.text(path) for path in head.files() if globs.matches(path, patterns)]


def _is_cosmetic(context: Context, file: FileChange) -> bool:
    if not (file.path.endswith(".py") and file.old_file and file.old_file == file.new_file):
        return False
    from reviewbot.lang.python.module import read_module

    try:
        old, new = (read_module(side, file.path).tree for side in (context.base, context.head))
    except Unreadable:  # it changed, and nothing shows that the change is harmless
        return False
    pending: list[tuple[object, object]] = [(old, new)]
    while pending:
        before, after = pending.pop()
        if type(before) is not type(after):
            return False
        if isinstance(before, ast.AST):
            pending += [(getattr(before, f, None), getattr(after, f, None)) for f in before._fields]
        elif isinstance(before, list) and isinstance(after, list):
            before, after = _without_docstrings(before), _without_docstrings(after)
            if len(before) != len(after):
                return False
            pending += zip(before, after, strict=True)
        elif before != after:
            return False
    return True


def _without_docstrings(nodes: list[object]) -> list[object]:
    return [n for n in nodes if not (isinstance(n, ast.Expr) and isinstance(n.value, ast.Constant))]


def _fault(
    context: Context, label: str, needs: list[tuple[Requirement, list[str]]], labels: Sequence[str]
) -> Fault:
    evidence: list[Step] = []
    seen: dict[str, None] = {}
    for need, all_paths in needs:
        if paths := [path for path in all_paths if path not in seen]:
            seen |= dict.fromkeys(paths)
            touched = f"The change touches {listing([code(path) for path in paths], _SHOWN)}."
            evidence.append(step(touched, context.head, paths[0]))
            line = _source_line(context.head, need)
            why = step(need.reason, context.head, need.source, line) if need.source else None
            evidence.append(why or Step(text=need.reason))
    has = f"only {listing([code(each) for each in labels])}" if labels else "no label"
    evidence.append(Step(text=f"The pull request has {has}."))
    others = [
        code(other)
        for other in needs[0][0].labels
        if other != label and all(other in need.labels for need, _ in needs)
    ]
    instead = f" (or {', '.join(others)})" if others else ""
    first, *rest = seen
    what = code(first) + (f" and {count(len(rest), 'more file')}" if rest else "")
    return Fault(
        path=None,
        line=None,
        symbol=label,
        summary=f"The pull request lacks the label {code(label)}, which CI needs to test {what}.",
        origin="introduced",
        evidence=evidence,
        actions=[Action(text=f"Add the label {code(label)}{instead}, and run CI again.")],
    )
