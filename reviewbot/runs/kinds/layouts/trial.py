"""Run each layout, find whose fault any trouble is, and compare the head with the base."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.golden.outputs import read_outputs
from reviewbot.golden.recording import Recording
from reviewbot.prose import code
from reviewbot.rule import Review
from reviewbot.runs.exercised import changed_statements
from reviewbot.runs.kinds.layouts.curves import Agreement, Point
from reviewbot.runs.kinds.layouts.endings import Trouble, trouble_in
from reviewbot.runs.kinds.layouts.flags import Flag
from reviewbot.runs.kinds.layouts.training import Layout, Series, Training
from reviewbot.runs.plan import OUTPUT, Results, Task, Trace


class Case(NamedTuple):
    layout: Layout
    flag: Flag | None = None

    def __str__(self) -> str:
        return code(self.layout.name) + (f" with {code(self.flag.word)}" if self.flag else "")


class Doubt(NamedTuple):
    """Trouble that is not blamed on the change."""

    case: Case
    trouble: Trouble
    why: str = ""


@dataclass
class Trial:
    """`tasks` fills the fields. The runner follows it once, and the judge again, on its results."""

    review: Review
    training: Training
    agreement: Agreement
    flags: Sequence[Flag]
    results: Results
    timeout: float

    agreed: dict[Case, list[Point]] = field(default_factory=dict)  # against the first layout
    blamed: dict[Case, Trouble] = field(default_factory=dict)
    doubts: list[Doubt] = field(default_factory=list)
    untried: list[Flag] = field(default_factory=list)  # for lack of time
    # Where the head is farthest from the base. None if the base did not train.
    moved: dict[Case, Point | None] = field(default_factory=dict)
    is_far_from_base: bool = False
    _troubles: dict[str, Trouble | None] = field(default_factory=dict)  # by task
    _curves: dict[str, Recording] = field(default_factory=dict)

    def tasks(self) -> Iterator[Task]:
        yield from self._try(None)
        for flag in self.flags if len(self.agreed) > 1 and not self.blamed else ():
            if self._has_spent(1 / 3):
                self.untried.append(flag)
            else:
                yield from self._try(flag)
        if not self.blamed:
            yield from self._compare_with_the_base()

    def _has_spent(self, share: float) -> bool:
        return sum(self.results[name].seconds for name in self._troubles) > share * self.timeout

    def _try(self, flag: Flag | None) -> Iterator[Task]:
        series, (first, *others) = Series("head", flag), self.training.layouts
        for layout in (first, *(each for each in others if not flag or Case(each) in self.agreed)):
            case = Case(layout, flag)
            if trouble := (yield from self._trouble(series, layout)):
                yield from self._blame(case, trouble)
                if layout == first:
                    return
            else:
                curves = self._curves_of(series, first), self._curves_of(series, layout)
                self.agreed[case] = list(self.agreement.points(*curves))

    def _blame(self, case: Case, trouble: Trouble) -> Iterator[Task]:
        layout, flag = case
        why = None
        is_first = layout == self.training.layouts[0]
        if trouble.kind == "cannot run" or (flag and is_first and trouble.kind == "refuses"):
            why = ""
        elif flag and flag.is_new:
            if is_first:
                why = "The flag is new, and may need others."
            elif trouble.kind in ("refuses", "differs"):
                why = "The flag is new, so that may be meant."
        elif before := (yield from self._at_the_base(case, trouble)):
            why = f"At the base it {'does too' if before.words == trouble.words else before.words}."
        if why is None and not (yield from self._trouble(Series("head", flag, True), layout)):
            why = "It did not when it was run again."
        if why is None:
            self.blamed[case] = trouble
        else:
            self.doubts.append(Doubt(case, trouble, why))

    def _at_the_base(self, case: Case, at_head: Trouble) -> Generator[Task, None, Trouble | None]:
        """Trouble of another kind may be a mishap, which must not clear the head."""
        before = yield from self._trouble(Series("base", case.flag), case.layout)
        if before and before.kind not in (at_head.kind, "differs", "refuses"):
            return (yield from self._trouble(Series("base", case.flag, True), case.layout))
        return before

    def _compare_with_the_base(self) -> Iterator[Task]:
        """The first run, and each that reaches more of the change. A new flag has no past."""
        reached: set[tuple[str, int]] = set()
        for index, case in enumerate(self.agreed):
            own = set(self.changed_lines_of(case))
            if (index and own <= reached) or (case.flag and case.flag.is_new):
                continue
            reached |= own
            base, self.moved[case] = Series("base", case.flag), None
            if not self._has_spent(2 / 3) and not (yield from self._run(base, case.layout)):
                before = self._curves_of(base, case.layout)
                after = self._curves_of(Series("head", case.flag), case.layout)
                self.moved[case] = self.agreement.farthest(before, after)
                self.is_far_from_base |= bool(self.agreement.first_beyond(before, after))

    def changed_lines_of(self, case: Case) -> list[tuple[str, int]]:
        """Those that its run at the head reached, with the bodies of functions first."""
        result = self.results.get(Series("head", case.flag).name_of(case.layout.name))
        trace = (result and result.trace) or Trace()
        lines = {path: set(numbers) for path, numbers in trace.lines.items()}
        ran = [
            (not each.function or each.proof != each.span, path, each.span.start)
            for path, statements in self.review.once(changed_statements).items()
            for each in statements
            if each.has_run(lines.get(path, ()))
        ]
        return [(path, line) for _, path, line in sorted(ran)]

    def _trouble(self, series: Series, layout: Layout) -> Generator[Task, None, Trouble | None]:
        first = self.training.layouts[0]
        for each in (first, layout):
            if trouble := (yield from self._run(series, each)):
                return trouble
        # Against itself, the first layout differs only where it is not finite.
        curves = self._curves_of(series, first), self._curves_of(series, layout)
        if point := self.agreement.first_beyond(*curves):
            other = f"{code(first.name)}'s"
            return Trouble("differs", f"diverges: {point.describe(other)}")
        return None

    def _run(self, series: Series, layout: Layout) -> Generator[Task, None, Trouble | None]:
        """No task is run twice."""
        training = self.training
        tasks = [training.task(series, layout)]
        if training.prepare is not None:
            tasks.insert(0, training.task(series, training.layouts[0], prepares=True))
        for task in tasks:
            if task.name not in self._troubles:
                yield task
                trouble = trouble_in(self.review, self.results[task.name], task.gpus)
                if not trouble and task is tasks[-1]:
                    trouble = self._read_curves(task.name)
                self._troubles[task.name] = trouble
            if trouble := self._troubles[task.name]:
                return trouble
        return None

    def _read_curves(self, name: str) -> Trouble | None:
        result = self.results[name]
        try:
            curves = self._curves[name] = read_outputs(result.files, OUTPUT, result.stdout)
        except Unreadable as error:
            words = f"leaves no curves: {code(error.path)} {error.reason}"
            return Trouble("crashes", words, log_tail=result.log_tail)
        if metric := self.agreement.absent(curves):
            return Trouble("differs", f"logs no metric {code(metric)} that can be compared")
        return None

    def _curves_of(self, series: Series, layout: Layout) -> Recording:
        return self._curves[series.name_of(layout.name)]
