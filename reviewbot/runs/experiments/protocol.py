"""What a test must do for its finding to be called reproduced."""

import ast
import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from reviewbot.lang.python.module import Function, read_module
from reviewbot.lang.python.sources import holds_python
from reviewbot.model import Experiment
from reviewbot.prose import code, listing
from reviewbot.rule import Review
from reviewbot.runs.exercised import first_line
from reviewbot.runs.experiments.causes import other_cause
from reviewbot.runs.experiments.replaced import stand_ins_of
from reviewbot.runs.kinds.tests import Job
from reviewbot.runs.kinds.tests.lacks import exhausted_in, lack_in
from reviewbot.runs.kinds.tests.lanes import Lane
from reviewbot.runs.kinds.tests.proof import is_real_failure
from reviewbot.runs.kinds.tests.record import HANGS, Case, Record, TestId, read_record
from reviewbot.runs.kinds.tests.starts import Pass
from reviewbot.runs.lacks import is_assertion
from reviewbot.runs.plan import Results, Side, Task
from reviewbot.runs.results import Verdict
from reviewbot.runs.scripts.stand_ins import NAMES
from reviewbot.runs.tracing import DATA

# The test stands alone, since a repository's fixtures and plug-ins often want a cluster.
_OPTIONS = ("--noconftest", "-o", "addopts=", "-p", "_reviewbot_stand_ins")
_AT_HEAD, _AGAIN = "the test at the head", "the test at the head, again"
_LOG_CHARACTERS, _LISTED = 3000, 50
_NO_ANSWER = (HANGS, "It ends the interpreter", "pytest ")  # how a record tells of a broken run
_FIGURES = re.compile(r"\b(?:0x[0-9a-f]+|\d+)\b")


@dataclass
class Protocol:
    """`tasks` fills the fields. The runner follows it once, and the judge again, on its results."""

    review: Review
    job: Job
    experiment: Experiment
    results: Results

    outcome: Verdict = "inconclusive"
    account: list[str] = field(default_factory=list)  # a sentence for each step
    log: str = ""  # of the step that decided
    fails: bool = False  # at the head

    def lane(self, side: Side, path: str) -> Lane:
        return self.job.lane(self.review, side, path)._replace(options=_OPTIONS)

    def tasks(self) -> Iterator[Task]:
        head = yield from self._run(_AT_HEAD, "head")
        telling = [test for test in head.having("failed") if self._is_telling(head.cases[test])]
        if not telling:
            if head.cases and len(head.having("passed")) == len(head.cases):
                self.outcome = "passed"
            return self._say("At the head", head)
        test = next((t for t in telling if self._is_raised_at_the_line(head.cases[t])), telling[0])
        failure, place = head.cases[test], code(f"{self.experiment.path}:{self.experiment.line}")
        self.log, self.fails = failure.traceback, True
        self.account.append(f"At the head {code(test.name)} fails with {failure.error}.")
        if not self._has_reached(_AT_HEAD, failure):
            return self.account.append(f"It was not seen to run {place}.")
        is_data = self.experiment.path.endswith(DATA)
        self.account[-1] += f" It {'opens the file of' if is_data else 'runs'} {place}."
        if not self.experiment.edits:
            return self.account.append("There is no patch with which it could pass.")

        patched = yield from self._run("the test with the patch", "patched")
        self._say("With the patch", patched)
        if patched.status_of(test) != "passed" or patched.having("failed"):
            return None
        if not self._accepts_the_base(test, failure, (yield from self._run("the test", "base"))):
            return None
        # Alone, since the first trace also holds what the file's other tests ran.
        again = (yield from self._run(_AGAIN, "head", only=test)).cases.get(test)
        if not (again and again.status == "failed" and _kind(again) == _kind(failure)):
            return self.account.append("It did not fail when it was run again, alone, as it had.")
        if not self._has_reached(_AGAIN, again):
            return self.account.append(f"Alone, it was not seen to run {place}.")
        if names := [code(each) for each in stand_ins_of(self.experiment)]:
            self.account.append(f"It has stand-ins for {listing(names, _LISTED)}.")
        self.outcome, self.log = "reproduced", failure.traceback
        return None

    def _is_telling(self, case: Case) -> bool:
        """Whether the repository's code failed it, and not the machine or a stand-in."""
        if other_cause(self.review, self.experiment, case):
            return False
        if case.in_body and self._is_raised_at_the_line(case):  # as a wrong import may be
            return not lack_in(self.review, case, is_new=False)
        is_own = is_real_failure(case) or (case.message.startswith(HANGS) and bool(case.frames))
        return is_own and not lack_in(self.review, case, is_new=True)

    def _is_raised_at_the_line(self, case: Case) -> bool:
        return any(path == self.experiment.path and n in self._cited for path, n in case.frames)

    def _has_reached(self, run: str, failure: Case) -> bool:
        trace = self.results[run].trace
        ran = trace.lines.get(self.experiment.path, ()) if trace else ()
        if self.experiment.path.endswith(DATA):
            return bool(ran)  # it was opened
        return self._is_raised_at_the_line(failure) or any(n in self._cited for n in ran)

    @cached_property
    def _cited(self) -> range:
        head, path = self.review.change.head, self.experiment.path
        if not holds_python(head, path):
            return range(0)
        return _cited_lines(read_module(head, path).tree, self.experiment.line)

    def _accepts_the_base(self, test: TestId, failure: Case, base: Record) -> bool:
        """It passes there, or asks for something that the base does not have."""
        case = base.cases.get(test) or base.cases.get(TestId(test.path))
        if case is None or case.status != "failed":
            self._say("At the base", base)
            return case is not None
        change, path = self.review.change, self.experiment.path
        hunks = change.hunks(file) if (file := change.by_new_path.get(path)) else ()
        is_new_line = any(self.experiment.line in h.added and not h.removed for h in hunks)
        if is_assertion(case.message) or case.message.startswith("Failed:"):
            is_wrong_too = case.error == failure.error or not is_new_line
        else:
            is_wrong_too = _FIGURES.sub("", case.error) == _FIGURES.sub("", failure.error)
        if is_wrong_too or exhausted_in(case) or case.message.startswith(_NO_ANSWER):
            self.account.append(f"It fails at the base too, with {case.error}.")
            self.log = case.traceback
            return False
        self.account.append(f"It does not apply to the base, where it stops with {case.error}.")
        return True

    def _say(self, where: str, record: Record) -> None:
        odd = next(((t, c) for t, c in record.cases.items() if c.status != "passed"), None)
        cause = None
        if odd is None:
            how = "it passes" if record.cases else "pytest found no test in it"
        else:
            (test, case), self.log = odd, odd[1].traceback[-_LOG_CHARACTERS:]
            verb = "is skipped" if case.status == "skipped" else "stops"
            how = f"{code(test.name) if test.name else 'its import'} {verb} with {case.error}"
            if case.status == "failed":
                cause = other_cause(self.review, self.experiment, case)
        self.account.append(f"{where} {how}." + f" That comes of {cause}." * bool(cause))

    def _run(
        self, name: str, side: Side, only: TestId | None = None
    ) -> Generator[Task, None, Record]:
        path = self.experiment.test_path
        wanted = {path: [only.name] if only and only.name else None}
        go = Pass(
            name, side, wanted, self.job.timeout, traced=side == "head", describes=name == _AT_HEAD
        )
        task = self.job.pytest(self.review).task(go, self.lane(side, path), [path])
        yield replace(task, env={NAMES: " ".join(self.experiment.stand_ins)})
        return read_record(self.results[name], [path])


def _kind(case: Case) -> str:
    """Its figures may differ from run to run."""
    return re.split(r"[:\s]", case.message)[0]


def _cited_lines(tree: ast.Module, line: int) -> range:
    """Those of the statement at the line. A function's header stands for its body."""
    around = [each for each in _inside(tree) if line in _span(each)]
    if not around:
        return range(0)
    statement = min(reversed(around), key=lambda each: len(_span(each)))
    if line in (own := _own_lines(statement)):
        return range(own.stop, _span(statement).stop) if isinstance(statement, Function) else own
    # An `else`, an `except`, a `case` or a comment stands for the statement that it leads to.
    stops = (_own_lines(each).stop for each in _inside(statement) if each.lineno > line)
    return range(line, min(stops, default=line))


def _inside(node: ast.AST) -> list[ast.stmt]:
    return [each for each in ast.walk(node) if isinstance(each, ast.stmt) and each is not node]


def _own_lines(node: ast.stmt) -> range:
    """Without the statements inside it."""
    starts = (_span(each).start for each in _inside(node))
    return range(_span(node).start, min(starts, default=_span(node).stop))


def _span(node: ast.stmt) -> range:
    return range(first_line(node), (node.end_lineno or node.lineno) + 1)
