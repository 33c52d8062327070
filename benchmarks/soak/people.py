"""What people do to the pull requests, and the truth that follows from it.

The seed fixes each pull request's story. How the stories interleave depends on the App, since
people sometimes wait for its review.
"""

import itertools
import random
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from tests.app.project import MAINTAINER
from tests.fake_github.checks import start_job

STEPS = (
    *("add", "mend", "bring_back", "rebase", "edit", "label"),
    *("dismiss", "approve", "ask_as_outsider", "approve_no_head", "enqueue"),
    *("move_base", "rename", "run_ci"),
)
_COMMON = ("add", "mend", "edit", "label", "label", "edit", "run_ci", "run_ci")
_CI_JOBS, _CI_JOBS_AT_ONCE = 30, 5  # as on GitHub, most deliveries are about CI
Ready = Callable[[], object]
_Steps = Iterator[Ready]


@dataclass
class Truth:
    """Known from what people did, not from what the App said. A fault is an undefined name."""

    pull: Any = None
    faults: dict[str, bool] = field(default_factory=dict)  # whether the head still has it
    dismissed: set[str] = field(default_factory=set)
    approved: dict[str, bool] = field(default_factory=dict)  # by head: whether its job passes
    refusals: list[str] = field(default_factory=list)  # a word that each one's answer must quote
    edits: Counter[str] = field(default_factory=Counter)  # of the text or labels, by head
    conflicts: bool = False  # the base has another file in the place of its own
    ci: dict[str, str] = field(default_factory=dict)  # by head: how it ended

    @property
    def standing(self) -> list[str]:
        return [name for name, has in self.faults.items() if has and name not in self.dismissed]


def _at_once() -> bool:
    return True


class Story:
    """One pull request. Before each act, a step yields the condition that the act waits for."""

    def __init__(self, project: Any, name: str, steps: list[str], dice: random.Random) -> None:
        self.truth = Truth()
        self.steps_left = len(steps) + 1
        self.taken: Counter[str] = Counter()
        self._project, self._name, self._dice = project, name, dice
        self._serial = itertools.count(1)
        self._path, self._has_collided = f"{name}.py", False
        self._acts = self._tell(["open", *steps])
        self.is_ready: Ready = next(self._acts)

    def act(self) -> None:
        self.is_ready = next(self._acts, _at_once)

    def _tell(self, steps: list[str]) -> _Steps:
        for step in steps:
            yield from getattr(self, f"_{step}")()
            self.taken[step] += 1
            self.steps_left -= 1

    @property
    def _pull(self) -> Any:
        return self.truth.pull

    def _commit(self, on: str, instead_of: str | None = None) -> str:
        functions = (
            f"def scale_{number}(step):\n    return step * {name if has else 2}\n"
            for number, (name, has) in enumerate(self.truth.faults.items())
        )
        # Enough that git sees a rename, however many edits the App has skipped.
        notes = "".join(f"# {self._name} is tuned for stage {number}.\n" for number in range(30))
        files: dict[str, str | None] = {instead_of: None} if instead_of else {}
        files[self._path] = "\n\n".join([notes, *functions])
        return str(self._project.commit(files, on, f"Change {next(self._serial)}"))

    def _new_fault(self) -> str:
        return f"missing_{next(self._serial)}"

    def _is_reviewed(self) -> bool:
        return any(run.conclusion for run in self._project.checks(self._pull.head))

    def _push(self, fault: str, has: bool) -> _Steps:
        """Half of the pushes overtake the review of the last one."""
        yield self._dice.choice([_at_once, self._is_reviewed])
        self.truth.faults[fault] = has
        self._pull.push(self._commit(self._pull.head))

    def _open(self) -> _Steps:
        yield _at_once
        self.truth.faults[self._new_fault()] = self._dice.random() < 0.8
        head, is_fork = self._commit("main"), self._dice.random() < 0.5
        self.truth.pull = self._project.hosted.open_pull(head, fork=is_fork)

    def _add(self) -> _Steps:
        yield from self._push(self._new_fault(), True)

    def _mend(self) -> _Steps:
        if not any(self.truth.faults.values()):
            yield from self._add()
        present = [name for name, has in self.truth.faults.items() if has]
        yield from self._push(self._dice.choice(present), False)

    def _bring_back(self) -> _Steps:
        if all(self.truth.faults.values()):
            yield from self._mend()
        mended = [name for name, has in self.truth.faults.items() if not has]
        yield from self._push(self._dice.choice(mended), True)

    def _rebase(self) -> _Steps:
        yield _at_once
        news = {"README.md": f"News {next(self._serial)} of {self._name}.\n"}
        self._project.push_main(news | ({self._path: None} if self.truth.conflicts else {}))
        self.truth.conflicts = self._has_collided = False
        self._pull.push(self._commit("main"))

    def _move_base(self) -> _Steps:
        """Into a conflict or out of it, with no event on the pull request."""
        yield self._dice.choice([_at_once, self._is_reviewed])
        self.truth.conflicts, self._has_collided = not self.truth.conflicts, True
        self._project.push_main({self._path: "# Taken.\n" if self.truth.conflicts else None})

    def _rename(self) -> _Steps:
        if self.truth.conflicts:
            yield from self._move_base()
        yield self._dice.choice([_at_once, self._is_reviewed])
        old, self._path = self._path, f"{self._name}_{next(self._serial)}.py"
        self._pull.push(self._commit(self._pull.head, instead_of=old))

    def _run_ci(self) -> _Steps:
        hosted, head, jobs = self._project.hosted, self._pull.head, []
        for number in range(_CI_JOBS):
            yield from [_at_once] * (number % _CI_JOBS_AT_ONCE == 0)
            jobs.append(start_job(hosted, head, f"tests {number}"))
        self.truth.ci[head] = self._dice.choice(["passed", "failed"])
        failing = self._dice.choice(jobs) if self.truth.ci[head] == "failed" else None
        for number, job in enumerate(jobs):
            yield from [_at_once] * (number % _CI_JOBS_AT_ONCE == 0)
            job.progress("failure" if job is failing else "success")

    def _edit(self) -> _Steps:
        yield _at_once
        self.truth.edits[self._pull.head] += 1
        self._pull.edit(body=f"Adds schedules. Draft {next(self._serial)}.")

    def _label(self) -> _Steps:
        yield _at_once
        self.truth.edits[self._pull.head] += 1
        (self._pull.unlabel if self._pull.labels else self._pull.label)("training")

    def _dismiss(self) -> _Steps:
        if not self.truth.standing:
            yield from self._add()
        fault = self._dice.choice(self.truth.standing)

        def thread() -> Any:
            return next((c for c in self._pull.review_comments if f"`{fault}`" in c.body), None)

        yield thread
        self._pull.dequeue(by=MAINTAINER)
        self.truth.dismissed.add(fault)
        thread().reply("/reviewbot dismiss It is injected at run time.", by=MAINTAINER)

    def _approve(self) -> _Steps:
        if self._pull.head in self.truth.approved:  # a second approval may rightly run again
            yield from self._rebase()
        yield _at_once
        self.truth.approved[self._pull.head] = self._dice.random() < 0.7
        self._pull.comment(f"/ok to test {self._pull.head}", by=MAINTAINER)
        if self._dice.random() < 0.7:  # or a push would overtake nearly every approval
            yield self._has_run_begun

    def _has_run_begun(self) -> bool:
        head, project = self._pull.head, self._project
        has_ended = any(run.conclusion for run in project.checks(head, "reviewbot verify"))
        return has_ended or any(run.inputs["head"] == head for run in project.hosted.runs)

    def _ask_as_outsider(self) -> _Steps:
        yield _at_once
        self.truth.refusals.append(login := f"visitor-{next(self._serial)}")
        self._pull.comment(f"/ok to test {self._pull.head}", by=login)

    def _approve_no_head(self) -> _Steps:
        yield _at_once
        self.truth.refusals.append(sha := self._dice.randbytes(20).hex())
        self._pull.comment(f"/ok to test {sha}", by=MAINTAINER)

    def _enqueue(self) -> _Steps:
        """A red pull request may enter, but none whose dismissal the App has yet to confirm."""

        def is_confirmed() -> bool:
            replies = (c for c in self._pull.review_comments if c.user == MAINTAINER)
            return all(reply.reactions for reply in replies)

        if self._has_collided:  # GitHub queues nothing that conflicts
            yield from self._rebase()
        yield is_confirmed
        self._pull.dequeue(by=MAINTAINER)
        with suppress(ValueError):  # it conflicts with the older base of those ahead of it
            self._pull.enqueue(by=MAINTAINER)
        if self.steps_left > 1:  # a long queue would be rebuilt at every push
            yield _at_once
            self._pull.dequeue(by=MAINTAINER)


def dealt(pulls: int, steps_each: int, seed: int) -> list[list[str]]:
    """The steps of each pull request."""
    deck = list(itertools.islice(itertools.cycle(STEPS + _COMMON), pulls * steps_each))
    random.Random(seed).shuffle(deck)
    return [deck[number::pulls] for number in range(pulls)]


def stories(project: Any, scripts: list[list[str]], seed: int) -> list[Story]:
    return [
        Story(project, f"schedule_{number}", steps, random.Random(f"{seed} {number}"))
        for number, steps in enumerate(scripts)
    ]
