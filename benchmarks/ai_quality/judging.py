"""The file in which the findings are judged."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import StrictBool, TypeAdapter, ValidationError

from reviewbot.errors import ReviewError
from reviewbot.model import Finding, Frozen, Proof, Severity

from .running import Outcome


class Verdict(Frozen):
    case: str
    place: str
    summary: str
    severity: Severity
    proof: Proof
    # For the judge to fill in.
    is_true: StrictBool | None = None
    is_worth_saying: StrictBool | None = None
    can_be_imported: StrictBool | None = None  # its code, in the environment of the run
    reports: tuple[str, ...] = ()  # the fixes of the case's faults that it reports

    @property
    def key(self) -> tuple[str, str, str]:
        """A verdict is on the words too: another claim about the same line needs its own."""
        return self.case, self.place, self.summary

    @property
    def is_judged(self) -> bool:
        return None not in (self.is_true, self.is_worth_saying, self.can_be_imported)


_VERDICTS = TypeAdapter(list[Verdict])


def updated_verdicts(file: Path, outcomes: Sequence[Outcome]) -> list[Verdict]:
    """One for each finding. The file gains the new ones, and loses none."""
    try:
        known = _VERDICTS.validate_json(file.read_bytes()) if file.exists() else []
    except ValidationError as error:
        raise ReviewError(f"{file}: {error}") from None
    found = [_unjudged(outcome, finding) for outcome in outcomes for finding in outcome.findings]
    every = {each.key: each for each in (*found, *known)}
    file.write_bytes(_VERDICTS.dump_json([*every.values()], indent=1) + b"\n")
    return [every[each.key] for each in found]


def _unjudged(outcome: Outcome, finding: Finding) -> Verdict:
    """Being on a fault's lines is only a first guess at reporting it."""
    faults = (each for each in outcome.case.fault if each.covers(finding.path, finding.line))
    return Verdict(
        case=outcome.case.name,
        place=f"{finding.path}:{finding.line}",
        summary=finding.summary,
        severity=finding.severity,
        proof=finding.proof,
        reports=tuple(each.fixed_by for each in faults),
    )
