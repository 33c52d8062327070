"""The figures, as text. Only cases that were wholly checked count towards quality."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from .judging import Verdict, matched
from .running import TOKEN_KINDS, Outcome

Prices = Mapping[str, float]  # of a million tokens, by kind


def figures(
    outcomes: Sequence[Outcome], verdicts: Sequence[Verdict], prices: Prices | None
) -> Iterator[str]:
    checked = [each for each in outcomes if not each.gaps]
    yield from _table(outcomes, prices)
    yield ""
    yield f"Model: {', '.join(sorted({each.model for each in outcomes}))}"
    yield f"Cases checked: {_share(len(checked), len(outcomes))}"
    for each in outcomes:
        if each.gaps:
            yield (
                f"  {each.case.name} is left out, with {len(each.case.fault)} labelled and "
                f"{len(each.findings)} found: {'; '.join(each.gaps)}"
            )
    yield from _quality(checked, verdicts)
    dropped = _total([each.dropped for each in outcomes])
    yield f"Proposals dropped: {_share(dropped.total(), sum(each.proposed for each in outcomes))}"
    yield from (f"  {cause}: {count}" for cause, count in sorted(dropped.items()))
    yield f"Cost: {_spent(_total([each.tokens for each in outcomes]), prices)}"
    yield f"Paid in this run: {_spent(_total([each.paid for each in outcomes]), prices)}"


def _quality(checked: Sequence[Outcome], verdicts: Sequence[Verdict]) -> Iterator[str]:
    said = {each.key: each.is_true for each in verdicts}
    findings = [(label, said[each.key]) for outcome in checked for label, each in matched(outcome)]
    labels = Counter(label.category for each in checked for label in each.case.fault)
    hits = Counter(label.category for label, is_true in findings if label and is_true is not False)
    unmatched = Counter(is_true for label, is_true in findings if not label)
    clean = [each for each in checked if not each.case.fault]

    yield f"Recall: {_share(hits.total(), labels.total())}"
    yield from (f"  {name}: {_share(hits[name], count)}" for name, count in sorted(labels.items()))
    yield f"Precision, lower bound: {_share(hits.total(), len(findings))}"
    if unjudged := unmatched[None]:
        yield f"Precision after verdicts: unknown, with {unjudged} still to judge"
    else:
        yield f"Precision after verdicts: {_share(hits.total() + unmatched[True], len(findings))}"
    quiet = sum(not each.findings for each in clean)
    yield f"Quiet where no fault is known: {_share(quiet, len(clean))}"


def _table(outcomes: Sequence[Outcome], prices: Prices | None) -> Iterator[str]:
    heads = ["case", "checked", "labels", "matched", "unmatched", "dropped", *TOKEN_KINDS]
    rows: list[list[object]] = [[*heads, *["cost"] * bool(prices), "replayed", "seconds"]]
    for each in outcomes:
        hits = sum(label is not None for label, _ in matched(each))
        counts = [len(each.case.fault), hits, len(each.findings) - hits, sum(each.dropped.values())]
        tokens = [f"{each.tokens.get(kind, 0):,}" for kind in TOKEN_KINDS]
        cost = [_cost(each.tokens, prices)] if prices else []
        named = [each.case.name, "no" if each.gaps else "yes"]
        rows.append([*named, *counts, *tokens, *cost, each.replayed, f"{each.seconds:.1f}"])
    cells = [list(map(str, row)) for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    for name, *rest in cells:
        yield "  ".join([name.ljust(first), *map(str.rjust, rest, widths)])


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole}" + (f" ({part / whole:.0%})" if whole else "")


def _total(counts: Sequence[Mapping[str, int]]) -> Counter[str]:
    return sum(map(Counter, counts), Counter[str]())


def _cost(tokens: Mapping[str, int], prices: Prices) -> str:
    return f"{sum(count * prices[kind] for kind, count in tokens.items()) / 1e6:.4f}"


def _spent(tokens: Counter[str], prices: Prices | None) -> str:
    counted = ", ".join(f"{tokens[kind]:,} {kind}" for kind in TOKEN_KINDS) + " tokens"
    return f"{_cost(tokens, prices)} for {counted}" if prices else counted
