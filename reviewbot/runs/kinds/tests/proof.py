"""Whether the tests that a change writes would notice its absence."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.lang.layout import is_prose, is_test_code
from reviewbot.lang.python.module import Function, Module, read_module
from reviewbot.model import Action, Step
from reviewbot.prose import code, count, listing
from reviewbot.repo.change import Change
from reviewbot.rule import Context, Fault, Review, step
from reviewbot.runs.kinds.tests.affected import all_tests, is_fixture
from reviewbot.runs.kinds.tests.record import Case, Record, TestId

# pytest calls these failures too, though they only show that a name is new.
_NO_REAL_FAILURE = re.compile(
    r"\b(?:ImportError|ModuleNotFoundError)\b|^\[XPASS"
    r"|^AttributeError: (?:<?module\b|.* does not have the attribute)"
)
_FIX = re.compile(
    r"(?:\[[^\]]*\]\W*)*\[?(?:bug ?|hot)?fix(?:e[sd])?\b(?!-\w)"
    r"(?!\W*(?:(?:the|an?|flaky|failing|broken|unit) )*(?:tests?|ci|docs?|typos?|lint\w*)\b)",
    re.IGNORECASE,
)


class Proof(NamedTuple):
    verdict: Literal["fails", "passes", "unknown"]  # without the change
    sentence: str
    failing: Sequence[TestId] = ()


def is_real_failure(case: Case) -> bool:
    return case.status == "failed" and case.in_body and not _NO_REAL_FAILURE.search(case.message)


def has_source(change: Change) -> bool:
    return any(not (is_test_code(file.path) or is_prose(file.path)) for file in change.files)


def written_tests(review: Review) -> dict[str, set[str]]:
    """The names of the test functions that the change adds or edits, by file."""
    change, found = review.change, {}
    for path in change.by_new_path.keys() & set(all_tests(change.head)):
        with suppress(Unreadable):
            old = change.base_path(path)
            now = set(_parts(read_module(change.head, path)))
            before = set(_parts(read_module(change.base, old))) if old else set()
            # An edited fixture or table may change any test of the file.
            is_shared_part_edited = any(not name for name, _ in before - now)
            found[path] = {name for name, _ in (now if is_shared_part_edited else now - before)}
            found[path].discard("")
    return found


def not_collected(names: Mapping[str, set[str]], collected: Sequence[TestId]) -> list[TestId]:
    """Written tests that CI's options deselect, for one. They may be those that prove the fix."""
    seen = {TestId(test.path, test.bare_name) for test in collected}
    written = (TestId(path, name) for path in names for name in names[path])
    return sorted(test for test in written if seen.isdisjoint({test, TestId(test.path)}))


def _parts(module: Module) -> Iterator[tuple[str, str]]:
    """Each statement's code, with its name if it is a test."""
    statements = list(module.tree.body)
    for each in statements:
        if isinstance(each, ast.ClassDef):
            statements += each.body
        elif isinstance(each, Function) and each.name.startswith("test") and not is_fixture(each):
            yield each.name, module.qualified_name(each) + ast.dump(each)
        elif not isinstance(each, ast.Import | ast.ImportFrom | ast.Expr):
            yield "", ast.dump(each)


def proof_of(written: Sequence[TestId], head: Record, without: Record) -> Proof:
    if not written:
        return Proof("unknown", "The change adds or edits no test that the job ran.")
    failing = [t for t in written if (case := without.cases.get(t)) and is_real_failure(case)]
    passing = [test for test in written if without.status_of(test) == "passed"]
    total = count(len(written), "new or changed test")
    if failing:
        error = without.cases[failing[0]].error
        sentence = f"{code(failing[0])} fails without this change, passes with it: {error}."
        if len(written) > 1:
            others = listing([code(test.name) for test in failing[1:]], 3)
            sentence += f" That holds for {len(failing)} of {total}"
            sentence += f", among them {others}." if others else "."
        return Proof("fails", sentence, failing)
    if len(passing) == len(written):
        names = listing([code(test) for test in passing], 3)
        verb = "passes" if len(passing) == 1 else "pass"
        return Proof("passes", f"{names} {verb} with and without this change.")
    first = next(test for test in written if test not in passing)
    before = without.cases.get(first) or without.cases.get(TestId(first.path))
    if (status := head.status_of(first)) != "passed":
        why = "fails here with the change" if status == "failed" else "did not run here"
    elif before and before.status == "failed":
        why = f"stops without the change before it tests anything, with {before.error}"
    else:
        why = "gave no steady result without the change"
    return Proof("unknown", f"{code(first)} {why}, so it proves nothing.")


def unproven_fix(context: Context, written: Sequence[TestId], proof: Proof) -> Iterator[Fault]:
    title = _title(context.review)
    if proof.verdict != "passes" or not _FIX.match(title):
        return
    first, head = written[0], context.head
    name = first.name.partition("[")[0].replace("::", ".")
    module = read_module(head, first.path)
    line = next((f.lineno for f in module.functions() if module.qualified_name(f) == name), None)
    tests = "Its new test passes" if len(written) == 1 else f"All {len(written)} of its tests pass"
    yield Fault(
        path=first.path,
        line=line,
        symbol="tests of the fix",
        summary=f"This change calls itself a fix. {tests} without the fix.",
        origin="introduced",
        evidence=[
            Step(text=f"Its title is {code(title)}."),
            step(proof.sentence, head, first.path, line),
        ],
        actions=[Action(text="Give a test an input on which the old code is wrong.")],
    )


def _title(review: Review) -> str:
    """Where none was given, the subject of the change's first commit."""
    if review.pull_request.title is not None:
        return review.pull_request.title
    return next(reversed(review.change.messages.values()), "").partition("\n")[0]
