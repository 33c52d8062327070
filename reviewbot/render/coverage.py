"""What a review looked at and what it left out, in sentences that every format shares."""

from collections import Counter
from collections.abc import Iterable, Iterator

from reviewbot.model import Checked, ModelUsage, NotChecked, Report, Submodule
from reviewbot.prose import code, count, listing

# Maintainers forbid comments on formatting, so all that these find is one item, and never inline.
LINT_RULES = ("import-order", "lint")
_RULES_NAMED = 2


def scope(report: Report) -> str:
    uncommitted = "the index" if report.staged else "the working tree"
    head = code(report.head[:9]) if report.head else uncommitted
    files = count(report.files_changed, "changed file")
    return f"{files} from {code(report.base[:9])} to {head}"


def checked(report: Report) -> str:
    but = f" and {count(len(said), 'caveat')}" if (said := caveats(report)) else ""
    return f"Checked {scope(report)} with {count(len(report.checked), 'rule')}{but}"


def small_print(report: Report) -> Iterator[str]:
    """What is folded away, or kept for `--verbose`."""
    yield from caveats(report)
    yield from _details(each for each in report.checked if each.rule in LINT_RULES)
    gapped = {gap.rule for gap in report.not_checked}
    ran = [each.rule + " (in part)" * (each.rule in gapped) for each in report.checked]
    yield f"Rules: {', '.join(ran) or 'none'}."
    yield f"Settings: {report.settings}."
    if report.packs:
        yield f"Packs applied: {', '.join(report.packs)}."
    by_reason: dict[str, list[str]] = {}
    for idle in report.not_applicable:
        by_reason.setdefault(idle.reason, []).append(idle.rule)
    yield from (f"Not run, as {why}: {', '.join(rules)}." for why, rules in by_reason.items())
    if report.disabled:
        yield f"Switched off: {', '.join(report.disabled)}."


def caveats(report: Report) -> list[str]:
    """What rules say of how far they got. They are folded, so their number stays in view."""
    return _details(each for each in report.checked if each.rule not in ("ai", *LINT_RULES))


def model_lines(report: Report) -> list[str]:
    """How far the Claude pass got, and what it cost. Whoever pays for it wants these in view."""
    return [*_details(each for each in report.checked if each.rule == "ai"), *model_usage(report)]


def _details(rules: Iterable[Checked]) -> list[str]:
    return [f"{each.rule}: {sentence(detail)}" for each in rules for detail in each.details]


def model_usage(report: Report) -> list[str]:
    """One line, if the model was asked anything."""
    return [_usage(report.ai)] if report.ai and report.ai.requests + report.ai.replayed else []


def _usage(usage: ModelUsage) -> str:
    causes = ", ".join(f"{number} {cause}" for cause, number in usage.dropped.items())
    fate = f"; {sum(usage.dropped.values())} dropped ({causes})" * bool(causes)
    return (
        f"ai: {code(usage.model)} proposed {count(usage.proposed, 'finding')}{fate}. "
        f"{count(usage.requests, 'request')} took {usage.input_tokens:,} input, "
        f"{usage.cache_write_tokens:,} cache-write, {usage.cache_read_tokens:,} cache-read and "
        f"{usage.output_tokens:,} output tokens{_money(usage.cost_usd)}"
        + (f"; {usage.replayed} more were replayed at no cost." if usage.replayed else ".")
    )


def _money(dollars: float | None) -> str:
    if dollars is None:
        return ""
    amount = "under $0.01" if 0 < dollars < 0.01 else f"${dollars:,.2f}"
    return f", which is {amount} at `ai.prices`"


def gaps(not_checked: Iterable[NotChecked]) -> list[str]:
    """What was not checked, failures first. One cause in many rules or files is said once."""
    rules_by_gap: dict[NotChecked, list[str]] = {}
    for gap in sorted(not_checked, key=lambda gap: not gap.blocks):
        rules_by_gap.setdefault(gap.model_copy(update={"rule": ""}), []).append(gap.rule)
    paths_by_gap: dict[NotChecked, list[str]] = {}
    for gap, rules in rules_by_gap.items():
        who = ", ".join(rules) if len(rules) <= _RULES_NAMED else count(len(rules), "rule")
        cause = gap.model_copy(update={"rule": who, "path": None, "fingerprint": None})
        paths_by_gap.setdefault(cause, []).extend([code(gap.path)] if gap.path else [])
    return [
        (f"{listing(paths, 5 if gap.blocks else 2)} ({gap.rule})" if paths else gap.rule)
        + f": {why_not_checked(gap)}"
        for gap, paths in paths_by_gap.items()
    ]


def why_not_checked(gap: NotChecked) -> str:
    outcome = "The review cannot pass without it." if gap.blocks else ""
    parts = sentence(gap.reason), outcome, sentence(gap.dismissed) if gap.dismissed else gap.remedy
    return " ".join(filter(None, parts))


def unsure_commits(submodule: Submodule) -> str | None:
    commits = [
        f"{code(c.sha[:9])} {code(c.subject)}" for c in submodule.commits if c.status == "unsure"
    ]
    return f"could not tell whether the new pin keeps {listing(commits, 8)}" if commits else None


def movement(submodule: Submodule) -> str:
    if submodule.old is None or submodule.new is None:
        return "added" if submodule.new else "removed"
    distance = {"forward": submodule.ahead, "backward": submodule.behind}.get(submodule.relation)
    tally = Counter(commit.status for commit in submodule.commits)
    fates = [f"{tally[each]} {each}" for each in ("dropped", "unsure", "kept") if tally[each]]
    text = (
        f"{submodule.relation} by {count(distance, 'commit')}" if distance else submodule.relation
    )
    return f"{text}: {', '.join(fates)}" if fates else text


def sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!", ":")) else text + "."
