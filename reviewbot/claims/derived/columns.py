"""Find the operands and the convention that a series of derived figures shares."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, replace
from itertools import product

from reviewbot.claims.derived import words
from reviewbot.claims.derived.sources import Evidence, Source
from reviewbot.claims.estimates import UNSETTLED
from reviewbot.claims.relations import Formula, Relation

Trial = Callable[[Source, int], Relation | None]  # a row's figure against a source, by any formula
Cells = dict[int, Relation]  # by row
Reading = tuple[Source | None, Cells]
_SAMPLE = 3  # operands that fit none of this many cells at either end are not tried on the rest


@dataclass(frozen=True)
class Column:
    heading: str
    rows: Sequence[int]
    changed: Set[int]  # those that cannot be baselines
    trial: Trial
    named: bool  # its heading, or its place after an operand, says that it is derived
    needs: Evidence | None  # what the layout must show of operands that no cell bears out
    is_local: bool  # its heading names nothing that the table lacks
    positive_is_better: bool  # the text says so

    @property
    def shows_merit(self) -> bool:
        return self.positive_is_better or words.trends(self.heading) == ("better",)

    def tried(self, source: Source, rows: Iterable[int]) -> Cells:
        """A baseline's own "1.00x" is no miss."""
        cells = ((row, cell) for row in rows if (cell := self.trial(source, row)))
        return {row: c for row, c in cells if not source.is_down or c.holds or row in self.changed}


@dataclass(frozen=True)
class _Convention:
    """The last two turn the first two round for a cost, in which lower is better."""

    forward: bool
    of_old: bool
    sign_shows_merit: bool
    base_shows_merit: bool  # "% faster" as a gain in speed: old/new - 1 for times

    def allows(self, formula: Formula, cell: Relation, column: Column) -> bool:
        cost = cell.pair.is_cost
        # "-2 GiB" under a plain "Delta" says that memory fell, whatever the percentages do.
        turns = cost and self.sign_shows_merit
        turns = turns and (formula.family != "difference" or column.shows_merit)
        if cell.signed and formula.forward != (self.forward != turns) and not cell.pair.is_part:
            return False
        of_old = self.of_old != (cost and self.base_shows_merit)
        return formula.family != "percent" or formula.of_old == of_old


_CONVENTIONS = [
    _Convention(forward, of_old, sign, base)
    for sign, of_old, base, forward in product(*[(False, True), (True, False)] * 2)
]


def read_column(column: Column, sources: Sequence[Source]) -> Reading:
    """The operands, and the relations by row. None if nothing shows where they come from."""
    source, cells = _best_source(column, sources)
    if source is None:
        return None, {}
    telling = [cell.stated for cell in cells.values() if cell.is_telling]
    misses = [row for row, cell in cells.items() if not cell.holds]
    fits = len(cells) - len(misses)
    # The more operands might have been chosen, the more digits must fit.
    is_precise = sum(each.digits for each in telling if each.step < 1 or each.digits > 2) > 2
    is_shown = len(telling) > 2 or bool(telling and (is_precise or source.evidence))
    is_shown = is_shown or (
        column.named
        and fits >= max(2, (2 if telling else 3) * len(misses))
        and bool(telling or misses)
    )
    is_evident = column.needs is not None and source.evidence >= column.needs
    if column.named or (source.evidence and is_precise):
        is_derived = fits >= len(misses) and (is_shown or bool(telling))
    else:
        is_derived = is_shown and fits > len(misses) and len(telling) >= min(2, len(column.changed))
    if not (is_derived or (is_evident and (column.named or column.is_local))):
        return None, {}
    is_settled = (is_derived and is_shown) or (is_evident and column.is_local)
    is_settled = is_settled and len(misses) <= max(1, fits - 1 if is_evident else fits // 2)
    for factors in (True, False):  # "2x" shows merit where "-50%" beside it does not
        alike = {row: c for row, c in cells.items() if (c.formulas[0].family == "ratio") == factors}
        cells |= _by_convention(column, alike, is_sure=source.evidence == Evidence.SIDES)
    # Once other cells have shown the operands, only one of the two may be another.
    shared = {source.old, source.new} if source.evidence < Evidence.SIDES else set()
    others = [e for e in sources if e.is_down == source.is_down and shared & {e.old, e.new}]
    others = others if telling else list(sources)
    for row, cell in [each for each in cells.items() if not each[1].holds]:
        if not is_settled or (not fits and _is_unlike(column, cell)):
            cells[row] = replace(cell, doubt=UNSETTLED)
        elif fits > 5 and cell.stated.digits < 3:
            continue  # two digits fit some other operands by chance
        elif row in misses and any(c and c.fits for c in (column.trial(e, row) for e in others)):
            cells[row] = replace(cell, doubt="It fits other operands than its column does.")
    return source, cells


def _best_source(column: Column, sources: Sequence[Source]) -> Reading:
    sample = [*column.rows[:_SAMPLE], *column.rows[_SAMPLE:][-_SAMPLE:]]
    best: Reading = None, {}
    top = 0, -1, -1, False
    for source in sources:
        cells = column.tried(source, sample)
        if cells and (source.evidence or any(cell.fits for cell in cells.values())):
            cells = column.tried(source, column.rows)
            fits = sum(bool(cell.fits) for cell in cells.values())
            # Among many operands, some are bound to come close.
            holds = sum(bool(cell.holds) for cell in cells.values()) if source.evidence else fits
            telling = sum(cell.is_telling for cell in cells.values())
            if (merit := (telling, holds, fits, bool(source.evidence))) > top:
                best, top = (source, cells), merit
            is_vague = fits > 2 * telling + 1  # coarse operands fit any small change
            if fits == len(cells) and column.changed <= cells.keys() and not is_vague:
                break
    return best


def _is_unlike(column: Column, cell: Relation) -> bool:
    """A "speed-up" beside a longer time is of something else, such as the time for each sample."""
    is_gain = cell.stated.value > (cell.formulas[0].family == "ratio")
    is_opposed = words.opposes(words.trends(column.heading), words.trends_of(cell.pair))
    return is_gain and is_opposed and cell.pair.ordered


def _by_convention(column: Column, cells: Cells, *, is_sure: bool) -> Cells:
    """Holds each cell to the direction and base that most of them share."""

    def merit(each: _Convention) -> tuple[int, bool]:
        """What the text says about signs counts as one more cell."""
        as_stated = column.positive_is_better and each.sign_shows_merit and each.forward
        return len(agree[each]) + as_stated, as_stated

    agree = {
        each: {row for row, c in cells.items() if any(each.allows(f, c, column) for f in c.holds)}
        for each in _CONVENTIONS
    }
    best = max(agree, key=merit)
    tied = [each for each in agree if merit(each) == merit(best)]
    agreeing = [cells[row] for row in agree[best]]
    usual = Counter((cell.stated.unit, each) for cell in agreeing for each in cell.holds)
    sole = defaultdict(list)  # by kind, the families that alone fit some cell
    for cell in (each for each in agreeing if len({f.family for f in each.fits}) == 1):
        sole[_kind(cell)].append(cell.fits[0].family)
    result = {}
    for row, free in cells.items():
        open_ = [best] if free.holds else tied
        allowed = [f for f in free.formulas if any(each.allows(f, free, column) for each in open_)]
        if not free.fits and len(shown := sole[_kind(free)]) > 1 == len({*shown}):
            allowed = [f for f in allowed if f.family in shown] or allowed  # as points, say
        allowed.sort(key=lambda f: -usual[free.stated.unit, f])
        allowed.sort(key=lambda f: (free.goes_against(f), not best.allows(f, free, column)))
        cell = replace(free, formulas=(*allowed,), precedents=len(agreeing))
        if free.holds and row not in agree[best]:
            is_contested = any(row in agree[each] for each in tied)
            doubt = UNSETTLED if is_contested else _other_formula(column, cell, free, agreeing)
            cell = replace(cell, doubt=doubt or cell.doubt)
        elif is_sure and _is_backwards(column.heading, free):
            cell = replace(cell, flaw="That is old against new, so its sign is the wrong one.")
        result[row] = cell
    return result


def _kind(cell: Relation) -> object:
    return cell.stated.unit, cell.pair.unit, cell.pair.unit == "%" or cell.pair.dimension


def _is_backwards(heading: str, cell: Relation) -> bool:
    """Where more is better, old minus new is neither the raw change nor the improvement."""
    is_meant = {"down", "worse"} & {*words.trends(heading)} or words.MAYBE_DERIVED.search(heading)
    is_gain = cell.signed and cell.pair.dimension in ("rate", "score") and not is_meant
    return is_gain and not any(each.forward or each.family == "ratio" for each in cell.holds)


def _other_formula(
    column: Column, cell: Relation, free: Relation, agreeing: list[Relation]
) -> str | None:
    """Why a cell that only another formula fits may be meant that way."""
    if any(each._replace(of_old=not each.of_old) in cell.formulas for each in free.holds):
        is_open = column.shows_merit or not cell.signed or len(agreeing) < 3
        return "It fits as a percentage of the other operand." if is_open else None
    kind = cell.pair.dimension
    is_known = kind in {e.pair.dimension for e in agreeing} or (kind and column.positive_is_better)
    if (column.shows_merit or free.holds[0].family == "ratio") and not is_known:
        return "It fits the other way round, and it is not clear whether more is better here."
    return None
