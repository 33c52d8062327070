"""Infer one convention for a column of derived figures, and read each cell by it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

from reviewbot.claims.derived import words
from reviewbot.claims.derived.delta import Delta, any_close, fits, holds, value
from reviewbot.claims.derived.formulas import Formula, Pair, families, formulas
from reviewbot.claims.derived.sources import Source
from reviewbot.claims.figures import Figure
from reviewbot.prose import count


@dataclass(frozen=True)
class Entry:
    row: int
    text: str
    stated: Figure
    signed: bool
    doubt: str | None = None


@dataclass(frozen=True)
class Column:
    heading: str
    line: int
    entries: Sequence[Entry]
    named: bool  # its heading, or its place after an arrow, says that it is derived
    positive_is_better: bool  # the text says so
    mixed: bool  # its rows may measure different things

    @cached_property
    def shows_improvement(self) -> bool:
        return self.positive_is_better or bool(words.IMPROVEMENT.search(self.heading))


class Convention(NamedTuple):
    """The last two turn the first two round for a measurement in which lower is better."""

    forward: bool
    of_old: bool
    sign_shows_merit: bool
    base_shows_merit: bool  # "% faster" as a gain in speed: old/new - 1 for times


_CONVENTIONS = [
    Convention(forward, of_old, sign, base)
    for sign, of_old, base, forward in product(*[(False, True), (True, False)] * 2)
]
_SAMPLE = 3  # operands that fit none of this many cells at either end are not tried on the rest


@dataclass(frozen=True)
class _Trial:
    """One cell against one choice of operands."""

    entry: Entry
    pair: Pair
    possible: list[Formula]
    fitting: list[Formula]


@dataclass(frozen=True)
class _Reading:
    source: Source
    convention: Convention
    trials: list[_Trial]
    agreeing: list[_Trial]


def read_column(column: Column, sources: Sequence[Source]) -> tuple[str, dict[int, Delta]]:
    """The headings of the operands, and the deltas by row. Empty if nothing shows it derived."""
    readings = _best_readings(column, sources)
    if not readings or not _is_derived(column, readings[0]):
        return "", {}
    best, *rivals = readings
    settled = _is_settled(column, best)
    contested = {trial.entry.row for each in rivals for trial in each.agreeing}
    usual = Counter((t.entry.stated.unit, f.family) for t in best.agreeing for f in t.fitting)
    agreeing = count(len(best.agreeing), "other cell")
    basis = f"That is the formula of {agreeing}." if best.agreeing else ""
    deltas = {}
    for trial in best.trials:
        entry = trial.entry
        allowed = _allowed(column, best.convention, trial, trial.possible)
        allowed.sort(key=lambda formula: -usual[entry.stated.unit, formula.family])
        delta = Delta(entry.text, column.line, entry.stated, trial.pair, (*allowed,), entry.signed)
        if not holds(delta):
            doubt = entry.doubt or _other_formula(column, best, trial)
            if not settled or entry.row in contested:
                doubt = "Too few of the other cells agree on how the figures are derived."
            elif not best.source.evident and _fits_elsewhere(column, best, entry, sources):
                doubt = "It fits other operands than the rest of its column."
            elif not best.agreeing and _is_of_the_whole(column, best, entry):
                doubt = "The figure may be about more than what the row measures."
            delta = replace(delta, doubt=doubt, basis=basis)
        elif best.source.evident and _is_backwards(column, delta):
            delta = replace(delta, is_backwards=True)
        deltas[entry.row] = delta
    return best.source.metric, deltas


def _is_backwards(column: Column, delta: Delta) -> bool:
    """Where more is better, old minus new is neither the raw change nor the improvement."""
    if words.trend(column.heading) in ("down", "worse") or words.SUBTRACTION.search(column.heading):
        return False
    turned = [f._replace(forward=True) for f in delta.formulas if f.family != "ratio"]
    is_signed = delta.signed and bool(turned) and bool(delta.pair.higher_is_better)
    return is_signed and not any_close(delta.stated, delta.pair, turned, signed=True)


def _is_of_the_whole(column: Column, best: _Reading, entry: Entry) -> bool:
    operands = f"{best.source.metric} {entry.text.replace(column.heading, '')}"
    return bool(words.WHOLE.search(column.heading)) and not words.WHOLE.search(operands)


def _best_readings(column: Column, sources: Sequence[Source]) -> list[_Reading]:
    """All that tie, the likeliest first."""
    sample = [*column.entries[:_SAMPLE], *column.entries[_SAMPLE:][-_SAMPLE:]]
    readings: list[_Reading] = []
    for source in sources:
        if source.evident or any(trial.fitting for trial in _trials(column, source, sample)):
            trials = list(_trials(column, source, column.entries))
            tried = [_reading(column, source, trials, each) for each in _CONVENTIONS]
            readings += tried if trials else []
            if any(len(each.agreeing) == len(column.entries) for each in tried):
                break
    top = max((_merit(column, each) for each in readings), default=None)
    return [each for each in readings if _merit(column, each) == top]


def _is_derived(column: Column, best: _Reading) -> bool:
    """Whether the figures come from these operands. Without a heading, only fits can show it."""
    telling = sum(map(_is_telling, best.agreeing))
    majority = 2 * len(best.agreeing) > len(best.trials)
    if column.named:
        half = 2 * len(best.agreeing) >= len(best.trials)
        # A bare row number may well be the difference of two others.
        marked = all(trial.entry.stated.unit or trial.entry.stated.sign for trial in best.trials)
        unanimous = marked and len(best.agreeing) == len(best.trials)
        return best.source.evident or (half and telling > 0) or unanimous
    return majority and telling >= min(2, len(column.entries))


def _is_settled(column: Column, best: _Reading) -> bool:
    """Whether chance could not have made the convention fit, so that a cell may be held to it."""
    telling, tried = sum(map(_is_telling, best.agreeing)), len(best.trials)
    if 2 * len(best.agreeing) > tried and (telling >= 2 or len(best.agreeing) >= 3):
        return True
    if best.source.evident:
        return tried == 1 or 2 * len(best.agreeing) >= tried
    return column.named and tried == 2 and telling == 1


def _trials(column: Column, source: Source, entries: Iterable[Entry]) -> Iterator[_Trial]:
    ratio, share = (bool(each.search(column.heading)) for each in (words.RATIO, words.SHARE))
    for entry in entries:
        if (pair := source.pair(entry.row)) and pair.exact and _may_measure(column, pair):
            kinds = families(entry.stated, pair, ratio=ratio, share=share)
            possible = [formula for family in kinds for formula in formulas(family)]
            fitting = [f for f in possible if fits(entry.stated, pair, f, signed=entry.signed)]
            yield _Trial(entry, pair, possible, fitting)


def _may_measure(column: Column, pair: Pair) -> bool:
    """A "Throughput change" may come from two times, but not from two sizes of memory."""
    both = {words.quantity(column.heading), pair.measured} - {None}
    return len(both) < 2 or both == {"time", "rate"}


def _reading(
    column: Column, source: Source, trials: list[_Trial], convention: Convention
) -> _Reading:
    agreeing = [t for t in trials if t.fitting and _allowed(column, convention, t, t.fitting)]
    return _Reading(source, convention, trials, agreeing)


def _allowed(
    column: Column, convention: Convention, trial: _Trial, among: Sequence[Formula]
) -> list[Formula]:
    cost = trial.pair.higher_is_better is False
    of_old = convention.of_old != (cost and convention.base_shows_merit)

    def allows(formula: Formula) -> bool:
        # "-2 GiB" under a plain "Delta" says that memory fell, whatever the percentages do.
        turns = formula.family != "difference" or column.shows_improvement
        forward = convention.forward != (cost and convention.sign_shows_merit and turns)
        same_way = formula.forward == forward or not trial.entry.signed
        return same_way and (formula.family != "percent" or formula.of_old == of_old)

    return list(filter(allows, among))


def _merit(column: Column, reading: _Reading) -> tuple[int, bool, bool]:
    """Cells that agree. What the text says about signs counts as one more."""
    convention = reading.convention
    as_stated = column.positive_is_better and convention.sign_shows_merit and convention.forward
    as_stated = as_stated and bool(reading.agreeing)
    return len(reading.agreeing) + as_stated, as_stated, reading.source.evident


def _is_telling(trial: _Trial) -> bool:
    """A cell such as "0%" or "1x" fits nearly anything, and so do operands such as 2 and 4."""
    stated, formula = trial.entry.stated, trial.fitting[0]
    size = abs(stated.value - (formula.family == "ratio"))
    result = value(stated, trial.pair.exact, formula, signed=True)
    narrow = result is not None and result.high - result.low <= max(size / 2, 2 * stated.step)
    return narrow and size >= 2 * stated.step


def _fits_elsewhere(
    column: Column, best: _Reading, entry: Entry, sources: Sequence[Source]
) -> bool:
    return any(
        _allowed(column, best.convention, trial, trial.fitting)
        for source in sources
        for trial in _trials(column, source, [entry])
    )


def _other_formula(column: Column, best: _Reading, trial: _Trial) -> str | None:
    """Why a cell that only another formula fits may be meant that way."""
    entry, pair = trial.entry, trial.pair
    allowed = _allowed(column, best.convention, trial, trial.possible)
    rebased = [f._replace(of_old=not f.of_old) for f in allowed if f.family == "percent"]
    if any_close(entry.stated, pair, rebased, signed=entry.signed):
        if column.shows_improvement or not entry.signed or len(best.agreeing) < 3:
            return "It fits as a percentage of the other operand."
        return None
    if not any_close(entry.stated, pair, trial.possible, signed=entry.signed):
        return None
    by_merit = column.shows_improvement or best.convention.sign_shows_merit
    by_merit = by_merit or any(formula.family == "ratio" for formula in allowed)
    if by_merit and pair.measured is None and column.mixed:
        return "It fits the other way round, and it is not clear whether more is better here."
    return None
