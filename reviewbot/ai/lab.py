"""The experiments of one part: each is run once, and there are only so many."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from reviewbot.ai.patches import checked_edits, checked_test
from reviewbot.ai.proposals import ProposedEdit, ProposedTest
from reviewbot.ai.session import Session
from reviewbot.ai.trees import Trees
from reviewbot.model import Experiment
from reviewbot.rule import Context
from reviewbot.runs.results import RunTest, Trial

_MOST_RANKS, _MOST_CHARACTERS = 8, 30_000
_MOST_REFUSALS = 16  # which cost no run, but each may take a request to a fleet
_PACKAGE = re.compile(r"[A-Za-z_]\w*(?:\.\w+)*", re.ASCII)


def experiment_of(
    context: Context,
    trees: Trees,
    test: ProposedTest,
    edits: Sequence[ProposedEdit],
    place: tuple[str, int],
) -> Experiment:
    """Raises `ValueError` or `Unreadable`."""
    path, line = place
    found = trees.locate(path, "head")
    if found.link or not 0 < line <= len(trees.lines(found)):
        raise ValueError("the faulty line is none of this repository at the head")
    if not (1 <= test.ranks <= _MOST_RANKS and all(map(_PACKAGE.fullmatch, test.stand_ins))):
        raise ValueError(f"give 1 to {_MOST_RANKS} ranks, and stand-ins by the names of modules")
    experiment = Experiment(
        path=found.path,
        line=line,
        test_path=test.path,
        test=checked_test(context, test).new,
        edits=checked_edits(context, trees, edits),
        stand_ins=tuple(test.stand_ins),
        ranks=test.ranks,
        cuda=test.cuda,
    )
    if len(experiment.model_dump_json().encode()) > _MOST_CHARACTERS:  # which a fleet can be sent
        raise ValueError(f"the test and the patch are longer than {_MOST_CHARACTERS:,} characters")
    return experiment


@dataclass
class Lab:
    context: Context
    session: Session
    run_test: RunTest
    trials: dict[Experiment, Trial] = field(default_factory=dict)  # in the order of their numbers

    @property
    def runs_left(self) -> int:
        return self.session.settings.max_runs - len(self.trials) + self._refusals

    @property
    def _refusals(self) -> int:
        return sum(trial.is_refused for trial in self.trials.values())

    def run(self, experiment: Experiment) -> Trial:
        if experiment not in self.trials:
            if self.runs_left <= 0:
                return Trial("not run", ["It was not run: `ai.max-runs` was reached."])
            if self._refusals >= _MOST_REFUSALS:
                return Trial("not run", [f"It was not run: {_MOST_REFUSALS} tests were refused."])
            with self.session.paused():
                self.trials[experiment] = self.run_test(self.context, experiment)
        return self.trials[experiment]

    def passed_at(self, path: str, line: int) -> Experiment | None:
        """The last test that was written for a line, if it passed at the head."""
        last = next((e for e in reversed(self.trials) if (e.path, e.line) == (path, line)), None)
        return last if last and self.trials[last].outcome == "passed" else None

    def number_of(self, experiment: Experiment) -> int | None:
        return [*self.trials].index(experiment) + 1 if experiment in self.trials else None

    def numbered(self, number: int) -> Experiment | None:
        return [*self.trials][number - 1] if 0 < number <= len(self.trials) else None
