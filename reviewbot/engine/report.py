"""From what the stages found to the report: repeats, order and waivers."""

from collections.abc import Sequence

from reviewbot.config import Configuration
from reviewbot.engine.catalogue import Choice
from reviewbot.engine.outcome import Outcome
from reviewbot.engine.pipeline import Results
from reviewbot.engine.waivers import Waivers
from reviewbot.model import SEVERITIES, Checked, Finding, NotApplicable, Report, Waived
from reviewbot.rule import Fault, Review


def report_of(
    review: Review, configuration: Configuration, choice: Choice, results: Results, waivers: Waivers
) -> Report:
    change, ids = review.change, [each.id for each in choice.chosen]
    outcomes = sorted(results.outcomes, key=lambda each: ids.index(each.reporter.id))
    pairs = _findings(outcomes)
    findings = _with_formatted_patches(review, choice, [finding for finding, _ in pairs])
    judged = [waivers.apply(findings[n], fault.silenced_by) for n, (_, fault) in enumerate(pairs)]
    contexts = [each.context for each in outcomes]
    return Report(
        base=change.base.tree,
        head=change.head.commit,
        repository_url=review.repository_url,
        files_changed=len(change.files),
        settings=configuration.origin,
        packs=configuration.packs,
        findings=tuple(each for each in judged if isinstance(each, Finding)),
        waived=tuple(each for each in judged if isinstance(each, Waived)),
        runs=tuple(results.runs),
        not_exercised=results.not_exercised,
        claims=tuple(results.claims),
        submodules=tuple(results.submodules),
        checked=tuple(
            Checked(rule=each.rule_id, details=tuple(dict.fromkeys(each.details)))
            for each in contexts
            if each.has_run and not each.idle_because
        ),
        not_checked=tuple(
            waivers.apply_to_gap(gap)
            for each in contexts
            for gap in each.not_checked
            if gap.blocks or not each.idle_because
        ),
        not_applicable=tuple(
            NotApplicable(rule=each.rule_id, reason=each.idle_because)
            for each in contexts
            if each.idle_because
        ),
        disabled=tuple(sorted(choice.known.keys() - set(ids))),
        ai=results.usage,
    )


def _findings(outcomes: Sequence[Outcome]) -> list[tuple[Finding, Fault]]:
    found: dict[str, tuple[Finding, Fault]] = {}
    for outcome in outcomes:
        for fault in outcome.shown:
            finding = outcome.finding_of(fault)
            found.setdefault(finding.fingerprint, (finding, fault))
    return sorted(found.values(), key=_order)


def _with_formatted_patches(review: Review, choice: Choice, found: list[Finding]) -> list[Finding]:
    edits = (edit for each in found for action in each.actions for edit in action.edits)
    if "lint" not in choice.known or not any(e.path.endswith((".py", ".pyi")) for e in edits):
        return found
    from reviewbot.engine.patches import formatted

    return formatted(choice.context(review, choice.known["lint"]), found)


def _order(pair: tuple[Finding, Fault]) -> tuple[int, bool, str, int, str, int, str]:
    """A model's findings come after the rules', so that they crowd none out of a comment."""
    each, fault = pair
    severity = SEVERITIES.index(each.severity)
    place = each.path or "", each.line or 0
    return severity, bool(each.written_by), each.rule, fault.rank, *place, each.symbol
