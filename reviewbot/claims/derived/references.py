"""The comparisons that a description makes anywhere, and which of them a sentence speaks of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from reviewbot.claims.derived import words
from reviewbot.claims.derived.grid import Grid
from reviewbot.claims.derived.sources import Evidence, Source, across, down
from reviewbot.claims.derived.tables import Derived
from reviewbot.claims.figures import Figure
from reviewbot.claims.relations import Pair
from reviewbot.claims.units import dimension

Terms = frozenset[str]
_STEP = words.terms("step e2e total overall")  # names for the whole of it
_EXTREMES = words.terms("max min median p90 p95 p99 percentile")
_MAX_ROWS, _MAX_SERIES = 40, 24  # of a table whose every comparison is kept


class Rank(IntEnum):
    OWN = 0  # what a table is there to compare
    MEAN = 1  # a row that sums up the others
    PROSE = 2
    POSSIBLE = 3  # any other two of its cells


@dataclass(frozen=True, eq=False)
class Result:
    """A comparison, with the words that a sentence could know it by."""

    pair: Pair | None
    series: object
    rank: Rank
    block: int
    metric: Terms  # from its headings
    setting: Terms  # from its row, and the hardware or model of its section
    known: Terms  # all that its table and caption name
    figure: Figure | None = None  # where the table derives one itself
    is_sound: bool = True
    shows_merit: bool = False  # its figure is positive for an improvement
    runs: Terms = frozenset()  # that tell its two sides apart

    @property
    def is_sided(self) -> bool:
        """Whether the table says that one side is the change's."""
        return bool(self.figure or (self.pair and self.pair.ordered))

    @cached_property
    def trends(self) -> frozenset[words.Trend] | None:
        """None where the way that it went is not known."""
        if self.pair and self.pair.ordered and (self.pair.dimension or not self.shows_merit):
            return words.trends_of(self.pair)
        if not (self.figure and (self.figure.compares or self.shows_merit)):
            return None
        change = self.figure.value - (self.figure.unit == "x")
        return frozenset([words.WAYS[self.shows_merit][change < 0]] if change else [])


def table_results(grid: Grid, derived: Sequence[Derived]) -> Iterator[Result]:
    caption = grid.caption
    known = caption.terms.union(grid.vocabulary)

    def names(
        grid: Grid, row: int, heading: str, source: Source | None
    ) -> tuple[int, Terms, Terms, Terms]:
        rows = (
            {row, source.old_rows[row] or 0}
            if source and source.old_rows and source.is_down
            else {row}
        )
        own = words.terms(" ".join(key[at][:160] for key in grid.keys.values() for at in rows))
        heading += f" {source.old.heading} {source.new.heading}" if source else ""
        metric = words.terms(f"{heading} {caption.title}")
        metric |= own if dimension(grid.labels[row]) else set()
        return caption.block, metric, own | caption.names, known

    made: set[object] = set()  # figures that are derived, and operands that are paired
    for each in derived:
        merit = words.trends(each.series.heading) == ("better",)
        for row, figure in each.stated.items():
            cell = each.relations.get(row)
            rank = Rank.MEAN if row > 1 and words.MEAN.match(each.grid.labels[row]) else Rank.OWN
            named = names(each.grid, row, each.series.heading, each.source)
            made |= {id(each.series.figures[row]), cell and _operands(cell.pair)}
            is_sound = not cell or bool(cell.holds)
            pair = cell.pair if cell else None
            yield Result(pair, each.series, rank, *named, figure, is_sound, merit)
    if len(grid.labels) > _MAX_ROWS:
        return
    series = [each for each in grid.operands if not each.is_key][:_MAX_SERIES]
    series = [each for each in series if each.column or not grid.lines or len(series) < 2]
    sides = [each for each in across(series[: 0 if grid.lines else 8]) if each.evidence]
    downs = [each for each in down(grid, series) if each.evidence or len(grid.lines) < 5]
    runs_down = all(each.evidence < Evidence.SIDES for each in sides)
    runs_down = runs_down and (not sides or any(each.evidence for each in downs))
    ways = {d.source.is_down != d.grid.sideways for d in derived if d.source}
    runs_down = ways.pop() if len(ways) == 1 else runs_down
    own = [each for each in downs if each.old_rows is downs[0].old_rows] if runs_down else sides
    for source in dict.fromkeys([*own, *sides, *downs]):
        for row in source.new.figures:
            if (pair := source.pair(row)) and not {key := _operands(pair), *key} & made:
                made.add(key)
                rank = Rank.OWN if source in own else Rank.POSSIBLE
                named = names(grid, row, "", source)
                yield Result(pair, source, rank, *named, runs=_runs(grid, source, row))


def _runs(grid: Grid, source: Source, row: int) -> Terms:
    if source.old_rows:
        return words.terms(grid.labels[source.old_rows[row] or 0]) ^ words.terms(grid.labels[row])
    return words.terms(source.old.heading) ^ words.terms(source.new.heading)


def _operands(pair: Pair) -> frozenset[int]:
    return frozenset([id(pair.old), id(pair.new)])


@dataclass(frozen=True)
class Scope:
    results: Sequence[Result]  # those that the words match best
    others: Sequence[Result]  # that they do not rule out
    is_named: bool  # the words name what these measure, or there is nothing else
    is_anchored: bool  # the words name something of theirs
    foreign: Terms  # the words that their tables do not have
    said: Terms

    @property
    def is_own(self) -> bool:
        """Whether a table is there to make these comparisons, of things that it names."""
        return all(not r.rank and (r.figure or (r.pair and r.pair.dimension)) for r in self.results)

    @property
    def is_certain(self) -> bool:
        """A wrong cell is reported on its own, and settles nothing about a summary."""
        kinds = {each.pair and each.pair.dimension for each in self.results}
        is_one_thing = len(kinds) == 1 or kinds == {"time", "rate"}
        is_sided = all(
            r.is_sided or (len(r.runs) > 1 and r.runs <= self.said) for r in self.results
        )
        is_sound = all(each.is_sound for each in self.results)
        return is_one_thing and self.is_own and is_sided and is_sound


def select(every: Sequence[Result], metric: str, setting: str) -> Scope:
    """The comparisons that best match the words for what was measured, and for where."""
    measured, wanted, where = dimension(metric), words.terms(metric), words.terms(setting)
    pool = [each for each in every if not each.pair or words.may_measure(metric, each.pair)]

    unsaid = _EXTREMES - wanted

    def score(each: Result) -> tuple[int, ...]:
        is_measured = bool(measured and each.pair and each.pair.dimension == measured)
        shared, placed = len(wanted & each.metric), len(where & (each.setting | each.metric))
        return shared + is_measured, placed, -each.rank, each.is_sided, -len(each.metric & unsaid)

    scores = list(map(score, pool))
    top = max(scores, default=(0, 0))
    best = [each for each, own in zip(pool, scores, strict=True) if own == top]
    known = frozenset(["case", "run"]).union(*{each.known for each in best})
    pairs = (each.pair for each in best[:8] if each.pair)
    known |= words.terms(" ".join(f"{each.old.text} {each.new.text}" for each in pairs))
    known |= _STEP if all(each.metric & _STEP for each in best) else set()
    kinds = {(each.block, each.pair and each.pair.dimension) for each in pool if not each.rank}
    said = wanted | where
    return Scope(best, pool, top[0] > 0 or len(kinds) == 1, any(top[:2]), said - known, said)
