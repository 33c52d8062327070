"""What a change's run is held to. The change may re-record its golden, but not loosen it."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from reviewbot.errors import ReviewError, Unreadable
from reviewbot.golden.case import MODEL_CONFIG, Case
from reviewbot.golden.case_file import read_case
from reviewbot.golden.compare import Result, compare
from reviewbot.golden.drift import Drift, drifts
from reviewbot.golden.recording import Recording, read_file
from reviewbot.golden.restoring import Lost, restored
from reviewbot.golden.tolerances import Criteria, chosen_metrics
from reviewbot.prose import code, count, listing
from reviewbot.repo.change import Change
from reviewbot.repo.snapshot import Snapshot


@dataclass(frozen=True)
class Standard:
    golden: Recording  # the head's, with what the change took out of the base's put back
    before: Recording | None  # the base's; None where the golden is new
    criteria: Sequence[Criteria]  # the base's, and the head's if they differ: a run must meet both
    moved: Sequence[Drift]
    edits: Sequence[str]  # sentences on what the change did to the golden or to its config

    def compare(self, actual: Recording) -> tuple[list[Result], list[str]]:
        """For each metric its failure, if it has one; and the rules that applied."""
        results: dict[str, Result] = {}
        comparisons = [compare(self.golden, actual, each) for each in self.criteria]
        for result in (result for each in comparisons for result in each.results):
            if results.setdefault(result.name, result).passed and not result.passed:
                results[result.name] = result
        return list(results.values()), [each.rule for each in comparisons if each.rule]


def standard_of(change: Change, path: str, options: Criteria) -> Standard:
    """Raises `Unreadable` or `ReviewError` where no run could be judged."""
    old_path = path if path in change.base.entries else change.base_path(path) or path
    new_path = path if path in change.head.entries else change.head_path(path) or path
    before, edits = _base_golden(change.base, old_path), []
    try:
        after = read_file(new_path, change.head.read(new_path))
    except Unreadable as error:
        if before is None:
            raise
        after = before
        edits.append(f"At head the golden cannot be used ({error.reason}), so the base's stands.")
    golden, lost = restored(before, after) if before else (after, [])
    moved = drifts(before.series, golden.series) if before else []
    if before is None:
        edits.append("The golden file is new, or could not be read at base.")
    edits += [*map(_describe_move, moved), *_describe_losses(lost)]

    old_case = _case(change.base, old_path, before or golden)
    new_case = _case(change.head, new_path, golden)
    criteria = _criteria(options, old_case, new_case, before, golden)
    if isinstance(new_case, Unreadable):
        edits.append(f"At head {code(new_case.path)} cannot be used ({new_case.reason}).")
    elif isinstance(old_case, Case) and new_case is None:
        edits.append(f"The change takes {old_case.source} from the golden. It still applies.")
    elif isinstance(old_case, Case) and new_case and old_case.metrics and not new_case.metrics:
        edits.append(f"At head {new_case.source} asks for no metric. The base's still applies.")
    elif len(criteria) > 1:
        edits.append("The change alters the rule of comparison, so the run must meet both.")
    for each in criteria:
        if lacking := [code(m) for m in chosen_metrics(golden, each) if m not in golden.metrics]:
            raise ReviewError(f"the golden lacks {listing(lacking)}, which its config asks for")
    return Standard(golden, before, criteria, moved, edits)


def _base_golden(base: Snapshot, path: str) -> Recording | None:
    if path not in base.entries:
        return None
    content = base.read(path)  # a clone that lacks it must not make the golden look new
    try:
        return read_file(path, content)
    except Unreadable:
        return None


def _case(snapshot: Snapshot, golden_path: str, golden: Recording) -> Case | Unreadable | None:
    path = posixpath.join(posixpath.dirname(golden_path), MODEL_CONFIG)
    if path not in snapshot.entries:
        return None
    text = snapshot.text(path)
    try:
        return read_case(path, text, golden)
    except Unreadable as error:
        return error


def _criteria(
    options: Criteria,
    old: Case | Unreadable | None,
    new: Case | Unreadable | None,
    before: Recording | None,
    golden: Recording,
) -> list[Criteria]:
    if isinstance(old, Unreadable):  # only a change that mends it can be judged
        if not isinstance(new, Case):
            raise old
        return [replace(options, case=_at("head", new))]
    if isinstance(new, Unreadable):
        if old is None:
            raise new
        new = None
    if old and (new is None or not new.metrics or replace(new, source=old.source) == old):
        return [replace(options, case=_at("base", old))]
    at_head = replace(options, case=new and _at("head", new))
    if old:
        # The change may be mending a config that asked for what no golden has.
        old = replace(old, metrics=tuple(each for each in old.metrics if each in golden.metrics))
        return [replace(options, case=_at("base", old))] * bool(old.metrics) + [at_head]
    if before is None:
        return [at_head]
    # A golden's own content says which metrics count by default, so a change could sway that.
    usual = chosen_metrics(before, Criteria())
    if not (options.metrics or set(usual) <= set(chosen_metrics(golden, Criteria()))):
        return [replace(options, metrics=usual), at_head]
    return [options, at_head] if new else [options]


def _at(side: str, case: Case) -> Case:
    return replace(case, source=f"{case.source} at {side}")


def _describe_move(drift: Drift) -> str:
    later = " after the warm-up" if drift.omits_warm_up else ""
    return (
        f"The change moves the golden's {code(drift.series.metric)} at {drift.differing} of "
        f"{drift.compared} steps, first at step {drift.first}, and most{later} at step "
        f"{drift.worst}: {drift.old:.6g} to {drift.new:.6g} ({drift.size:.2%})."
    )


def _describe_losses(losses: Sequence[Lost]) -> Iterator[str]:
    totals: dict[str, int] = {}
    for series, values in losses:
        totals[series.metric] = totals.get(series.metric, 0) + values
    for metric, values in totals.items():
        yield (
            f"The golden loses {count(values, 'step')} of {code(metric)}, "
            "where the run is held to the base's values."
        )
