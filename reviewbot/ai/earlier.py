"""What an earlier review of the pull request leaves to do, and what became of its findings."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from reviewbot.ai import Known
from reviewbot.ai.carrying import as_fault, moved, remembered
from reviewbot.ai.failures import Dropped
from reviewbot.ai.marks import Row, change_digest, mark, rows_of
from reviewbot.ai.parts import Part
from reviewbot.ai.prompting import quoted
from reviewbot.ai.session import Tally
from reviewbot.ai.trees import Trees
from reviewbot.errors import ReviewError, Unreadable
from reviewbot.model import Experiment, Finding, Fixed, Memory, Remembered, ReviewedFile, Step
from reviewbot.prose import count
from reviewbot.rule import Context, Fault
from reviewbot.runs.results import RunTest, Trial

_MOST_ROWS = 5000  # of one file, which is more than a part shows
_CONTRADICTING = ("test passed", "refuted")


def memory_in(name: str, text: str) -> Memory | None:
    """From a report in JSON. None if it was made without the model. Raises `ReviewError`."""
    try:
        usage = json.loads(text)["ai"]
        return Memory.model_validate(usage["memory"]) if usage else None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ReviewError(f"{name} is not a report that this reviewbot wrote as JSON") from None


class Answered(NamedTuple):
    """A part, with what came of it."""

    part: Part
    faults: Sequence[Fault]
    trials: Mapping[Experiment, Trial]


@dataclass
class _Old:
    """An earlier finding."""

    entry: Remembered
    finding: Finding  # at today's lines
    is_untouched: bool
    home: str | None  # the first changed file that it cites
    is_open: bool  # the model is to judge it anew
    remark: str | None = None  # on its test

    @property
    def is_shown(self) -> bool:
        """One that was reproduced stands until a run or the model says otherwise."""
        return self.is_untouched or self.finding.experiment is not None


class Earlier:
    def __init__(self, context: Context, trees: Trees, tally: Tally, memory: Memory) -> None:
        self._context, self._trees, self._tally, self._memory = context, trees, tally, memory
        self._changed = {file.path: file for file in context.change.files}
        self._files = {each.path: each for each in memory.files if each.path in self._changed}
        self._fixed = {each.fingerprint: each for each in memory.fixed}
        self._old = list(filter(None, map(self._found_again, memory.findings)))
        self._can_run = False

    def run_again(self, run_test: RunTest) -> None:
        """The tests of the reproduced findings. Files reviewed with no way to run one fall due."""
        self._can_run, commit = True, self._context.head.commit
        for old in list(self._old):
            if (experiment := old.finding.experiment) is None:
                continue
            self._context.review.progress("ai: the test of an earlier finding")
            # Without its patch, since only the head is in question.
            trial = run_test(self._context, experiment.model_copy(update={"edits": ()}))
            if trial.outcome == "passed":
                name, summary = old.finding.fingerprint, old.finding.summary
                self._fixed[name] = Fixed(fingerprint=name, summary=summary, commit=commit)
                self._old.remove(old)
                continue
            said = ["Its test was tried again.", *trial.account[:1], trial.provenance or ""]
            old.remark = " ".join(said).strip()
            old.entry = old.entry.model_copy(update={"rerun": old.remark, "rerun_at": commit})
            # A test that no longer fits the code, as after a rename, would never pass.
            old.is_open = not (old.is_untouched or trial.fails or trial.outcome == "not run")

    def done(self) -> set[str]:
        """The files that need no review."""
        asked = {old.home for old in self._old if old.is_open}
        return {
            path
            for path, known in self._files.items()
            if path not in asked and (known.with_tests or not self._can_run) and self._is_same(path)
        }

    def known_for(self, part: Part, known: Known) -> Known:
        """With the findings that the model is not to repeat, and with what is new."""
        own = [old for old in self._old if old.home in part.diffs]
        anew = [old for old in own if old.is_open]
        untried = [old for old in own if self._can_run and _is_untried(old)]
        standing = [o.finding for o in self._old if not (o.is_open or o in untried)]
        left = [
            f"{f.path}: no longer changed"
            for f in self._memory.files
            if f.path not in self._changed
        ]
        sections = {
            "An earlier version of this change was reviewed. This is how your files differ from "
            "it. Look hardest at what is new, and at what that does to the rest.": (
                [*map(self._news, part.diffs), *left] if self._memory.files else []
            ),
            "These were reported then, and their code has changed since. Report again each that "
            "still holds, or it is withdrawn.": self._listed(anew),
            "These were reported on their argument alone. Try to reproduce each, and report it "
            "again if you do.": self._listed(untried),
        }
        texts = (
            f"{lead}\n\n{quoted('earlier', chr(10).join(v))}" for lead, v in sections.items() if v
        )
        return known._replace(findings=[*known.findings, *standing], since="\n\n".join(texts))

    def conclude(self, answered: Sequence[Answered]) -> tuple[list[Fault], Memory]:
        """The new faults with those that stand, and what the next review is to know."""
        context, finished = self._context, self._finished(answered)
        new = [(f, remembered(context, f)) for each in answered for f in each.faults]
        repeated = {entry.finding.fingerprint for _, entry in new}
        # A reproduction is never given up for an argument.
        proved = [old for old in self._old if old.finding.experiment and not old.is_open]
        others = [o for o in self._old if o not in proved and o.finding.fingerprint not in repeated]
        others = [old for old in others if self._outlasts(old, answered, finished)]
        kept: dict[str, tuple[Fault | None, Remembered]] = {}
        for fault, entry in (*map(self._carried, proved), *new, *map(self._carried, others)):
            kept.setdefault(entry.finding.fingerprint, (fault, entry))
        fixed = [each for name, each in self._fixed.items() if name not in kept]
        context.details += [
            f"fixed, as its test now passes: {each.summary}"
            for each in fixed
            if each not in self._memory.fixed
            or (each.commit and each.commit == context.head.commit)
        ]
        memory = Memory(
            files=tuple((self._files | finished).values()),
            findings=tuple(entry for _, entry in kept.values()),
            fixed=tuple(fixed),
            tested=self._memory.tested + self._can_run,
        )
        return [fault for fault, _ in kept.values() if fault], memory

    def _found_again(self, entry: Remembered) -> _Old | None:
        if (found := moved(self._context, entry)) is None:
            self._drop(entry.finding, Dropped("outdated", "Its file is gone."))
            return None
        finding, is_untouched = found
        home = next((path for path in _paths(finding) if path in self._changed), None)
        is_open = not (is_untouched or finding.experiment)
        old, commit = _Old(entry, finding, is_untouched, home, is_open), self._context.head.commit
        if commit and entry.rerun_at == commit:
            old.remark = entry.rerun
        elif finding.experiment and not (commit and entry.head == commit):
            since = "" if is_untouched else " Its code has changed since."
            old.remark = (
                f"That was an earlier version.{since} The test has not been run on this one."
            )
        return old

    def _carried(self, old: _Old) -> tuple[Fault | None, Remembered]:
        evidence = (*old.finding.evidence, *([Step(text=old.remark)] if old.remark else []))
        finding = old.finding.model_copy(update={"evidence": evidence})
        return as_fault(self._context, finding) if old.is_shown else None, old.entry

    def _outlasts(
        self, old: _Old, answered: Sequence[Answered], finished: Mapping[str, ReviewedFile]
    ) -> bool:
        """Whether a finding that the model did not repeat is kept."""
        place = old.finding.path, old.finding.line
        if any((d.path, d.line) == place and d.cause in _CONTRADICTING for d in self._tally.drops):
            return False
        trials = (trial for each in answered for trial in each.trials.items())
        outcomes = [trial.outcome for tried, trial in trials if (tried.path, tried.line) == place]
        if old.is_open and (old.home is None or old.home in finished):
            self._drop(
                old.finding, Dropped("outdated", "Its code changed, and it was not repeated.")
            )
        elif outcomes[-1:] == ["passed"]:
            self._drop(old.finding, Dropped("test passed", "A test of it passes at the head."))
        else:
            return True
        return False

    def _finished(self, answered: Sequence[Answered]) -> dict[str, ReviewedFile]:
        """A file is not, while a piece of it is unread or a proposal in its part unchallenged."""
        lost = {each.path for each in self._tally.drops if each.cause == "not challenged"} - {None}
        if lost - {path for each in answered for path in each.part.diffs}:  # it may be any part's
            return {}
        files, whole = {}, [each for each in answered if lost.isdisjoint(each.part.diffs)]
        read = Counter(path for each in whole for path in each.part.diffs)
        for part, _, trials in whole:
            with_tests = self._can_run and {each.outcome for each in trials.values()} != {"not run"}
            for path in (each for each in part.diffs if read[each] == part.pieces[each]):
                with suppress(Unreadable):
                    files[path] = ReviewedFile(
                        path=path,
                        digest=change_digest(self._context.change, self._changed[path]),
                        marks=" ".join(_marks(self._rows(path))),
                        with_tests=with_tests,
                    )
        return files

    def _is_same(self, path: str) -> bool:
        with suppress(Unreadable):
            return (
                change_digest(self._context.change, self._changed[path]) == self._files[path].digest
            )
        return False

    def _rows(self, path: str) -> list[Row]:
        return rows_of(self._context.change, self._changed[path])[:_MOST_ROWS]

    def _news(self, path: str) -> str:
        if (known := self._files.get(path)) is None:
            return f"{path}: not reviewed yet"
        if self._is_same(path):
            is_untried = self._can_run and not known.with_tests
            return f"{path}: the same" + ", but no test could be run, so it is all due" * is_untried
        rows = self._rows(path)
        matcher = SequenceMatcher(None, known.marks.split(), _marks(rows), autojunk=False)
        differing = [each for each in matcher.get_opcodes() if each[0] != "equal"]
        new = [row for *_, start, stop in differing for row in rows[start:stop]]
        said = [
            f"{verb} {spans}"
            for sign, verb in (("+", "newly adds lines"), ("-", "newly removes the base's lines"))
            if (spans := ", ".join(_spans(row.number for row in new if row.sign == sign)))
        ]
        if gone := sum(stop - start for _, start, stop, *_ in differing):
            said.append(f"no longer has {count(gone, 'line')} of the diff that it had")
        return f"{path}: {'; '.join(said) or 'its pin, or the place of its changed lines, is new'}"

    def _listed(self, olds: Iterable[_Old]) -> list[str]:
        findings = (old.finding for old in olds)
        open_to_it = (f for f in findings if not any(map(self._trees.is_withheld, _paths(f))))
        return [f"{each.path}:{each.line} {each.summary}" for each in open_to_it]

    def _drop(self, finding: Finding, why: Dropped) -> None:
        self._tally.drop(why, finding.summary, finding.path, finding.line)


def _is_untried(old: _Old) -> bool:
    return not (old.is_open or old.finding.experiment) and old.finding.severity == "warning"


def _paths(finding: Finding) -> list[str]:
    places = (step.place for step in finding.evidence if step.place)
    return [finding.path or "", *(place.submodule or place.path or "" for place in places)]


def _marks(rows: Iterable[Row]) -> list[str]:
    return [mark(row.sign + row.text) for row in rows]


def _spans(numbers: Iterable[int]) -> Iterator[str]:
    for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in run)
        yield f"{first}-{rest[-1]}" if rest else str(first)
