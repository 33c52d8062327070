"""What a test must do for its finding to be called reproduced."""

import ast
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace

from reviewbot.lang.python.module import Function, read_module
from reviewbot.lang.python.sources import holds_python
from reviewbot.model import Experiment
from reviewbot.prose import code, listing
from reviewbot.rule import Review
from reviewbot.runs.emulation import beyond_emulation
from reviewbot.runs.experiments.replaced import stand_ins_of
from reviewbot.runs.kinds.tests import Job
from reviewbot.runs.kinds.tests.lacks import exhausted_in, lack_in
from reviewbot.runs.kinds.tests.lanes import Lane
from reviewbot.runs.kinds.tests.proof import is_real_failure
from reviewbot.runs.kinds.tests.record import HANGS, Case, Record, TestId, read_record
from reviewbot.runs.kinds.tests.starts import Pass
from reviewbot.runs.plan import Results, Side, Task
from reviewbot.runs.results import Verdict
from reviewbot.runs.scripts.stand_ins import NAMES

# The test stands alone, since a repository's fixtures and plug-ins often want a cluster.
_OPTIONS = ("--noconftest", "-o", "addopts=", "-p", "_reviewbot_stand_ins")
_AT_HEAD = "the test at the head"
_LOG_CHARACTERS = 3000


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

    def lane(self, side: Side, path: str) -> Lane:
        return self.job.lane(self.review, side, path)._replace(options=_OPTIONS)

    def tasks(self) -> Iterator[Task]:
        head = yield from self._run(_AT_HEAD, "head")
        test = next((t for t in head.having("failed") if self._is_telling(head.cases[t])), None)
        if test is None:
            if head.cases and len(head.having("passed")) == len(head.cases):
                self.outcome = "passed"
            return self._say("At the head", head)
        failure, place = head.cases[test], code(f"{self.experiment.path}:{self.experiment.line}")
        self.log = failure.traceback
        self.account.append(f"At the head {code(test.name)} fails with {failure.error}.")
        if not self._has_reached(failure):
            return self.account.append(f"It was not seen to run {place}.")
        self.account[-1] += f" It runs {place}."
        if not self.experiment.edits:
            return self.account.append("There is no patch with which it could pass.")

        patched = yield from self._run("the test with the patch", "patched")
        self._say("With the patch", patched)
        if patched.status_of(test) != "passed" or patched.having("failed"):
            return None
        if not self._accepts_the_base(test, failure, (yield from self._run("the test", "base"))):
            return None
        again = yield from self._run(f"{_AT_HEAD}, again", "head")
        if again.status_of(test) != "failed":
            return self.account.append("It did not fail when it was run again at the head.")
        if names := [code(each) for each in stand_ins_of(self.experiment)]:
            self.account.append(f"It has stand-ins for {listing(names, 20)}.")
        self.outcome, self.log = "reproduced", failure.traceback
        return None

    def _is_telling(self, case: Case) -> bool:
        """Whether the repository's code failed it, and not the machine or a stand-in."""
        if exhausted_in(case) or "StandIn" in case.message:
            return False
        if self.experiment.cuda and beyond_emulation(case.message):
            return False
        if case.in_body and self._is_raised_at_the_line(case):  # as a wrong import may be
            return not lack_in(self.review, case, is_new=False)
        is_own = is_real_failure(case) or (case.message.startswith(HANGS) and bool(case.frames))
        return is_own and not lack_in(self.review, case, is_new=True)

    def _is_raised_at_the_line(self, case: Case) -> bool:
        lines = self._cited_lines()
        return any(path == self.experiment.path and line in lines for path, line in case.frames)

    def _has_reached(self, failure: Case) -> bool:
        trace = self.results[_AT_HEAD].trace
        ran = trace.lines.get(self.experiment.path, ()) if trace else ()
        if not holds_python(self.review.change.head, self.experiment.path):
            return bool(ran)  # it was opened
        return self._is_raised_at_the_line(failure) or any(n in self._cited_lines() for n in ran)

    def _cited_lines(self) -> range:
        """Those of the statement at the line. A function's header stands for its body."""
        head, path, line = self.review.change.head, self.experiment.path, self.experiment.line
        nodes = ast.walk(read_module(head, path).tree) if holds_python(head, path) else ()
        around = [n for n in nodes if isinstance(n, ast.stmt) and line in _span(n)]
        if not around:
            return range(0)
        statement = min(reversed(around), key=lambda each: len(_span(each)))
        if isinstance(statement, Function):
            return range(statement.body[0].lineno, _span(statement).stop)
        if (body := getattr(statement, "body", None)) and line < body[0].lineno:
            return range(statement.lineno, body[0].lineno)
        return range(line, line + 2) if body else _span(statement)  # an `else` or an `except`

    def _accepts_the_base(self, test: TestId, failure: Case, base: Record) -> bool:
        """It passes there, or asks for something that the base does not have."""
        case = base.cases.get(test) or base.cases.get(TestId(test.path))
        if case is None or case.status != "failed":
            self._say("At the base", base)
            return case is not None
        change, path = self.review.change, self.experiment.path
        hunks = change.hunks(file) if (file := change.by_new_path.get(path)) else ()
        is_new_line = any(self.experiment.line in h.added and not h.removed for h in hunks)
        is_wrong_too = case.message.startswith(("assert", "AssertionError")) and not is_new_line
        if case.error == failure.error or is_wrong_too:
            self.account.append(f"It fails at the base too, with {case.error}.")
            self.log = case.traceback
            return False
        self.account.append(f"It does not apply to the base, where it stops with {case.error}.")
        return True

    def _say(self, where: str, record: Record) -> None:
        odd = next(((t, c) for t, c in record.cases.items() if c.status != "passed"), None)
        if odd is None:
            how = "it passes" if record.cases else "pytest found no test in it"
        else:
            (test, case), self.log = odd, odd[1].traceback[-_LOG_CHARACTERS:]
            verb = "is skipped" if case.status == "skipped" else "stops"
            how = f"{code(test.name) if test.name else 'its import'} {verb} with {case.error}"
        self.account.append(f"{where} {how}.")

    def _run(self, name: str, side: Side) -> Generator[Task, None, Record]:
        path = self.experiment.test_path
        go = Pass(name, side, {path: None}, self.job.timeout, traced=name == _AT_HEAD)
        task = self.job.pytest(self.review).task(go, self.lane(side, path), [path])
        yield replace(task, env={NAMES: " ".join(self.experiment.stand_ins)})
        return read_record(self.results[name], [path])


def _span(node: ast.stmt) -> range:
    first = min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", ()))])
    return range(first, (node.end_lineno or node.lineno) + 1)
