"""Match findings to labels, and keep the file in which a person judges them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import StrictBool, TypeAdapter, ValidationError

from reviewbot.errors import ReviewError
from reviewbot.model import Finding, Frozen

from .cases import Label
from .running import Outcome

_Item = TypeVar("_Item", bound=Frozen)


class Verdict(Frozen):
    case: str
    place: str
    summary: str
    evidence: tuple[str, ...]
    label: str | None  # the summary of the label on whose lines it is
    is_true: StrictBool | None = None  # for a person to fill in

    @property
    def key(self) -> tuple[str, str, str]:
        """A verdict is on the words too: another claim about the same line needs its own."""
        return self.case, self.place, self.summary


def matched(outcome: Outcome) -> Iterator[tuple[Label | None, Verdict]]:
    """Every finding, unjudged. A label takes only one, so saying it twice earns nothing."""
    free = sorted(outcome.case.fault, key=lambda label: label.lines[1])
    for finding in sorted(outcome.findings, key=lambda finding: finding.line or 0):
        if label := next((each for each in free if each.covers(finding.path, finding.line)), None):
            free.remove(label)
        yield label, _unjudged(outcome.case.name, finding, label)


def _unjudged(case: str, finding: Finding, label: Label | None) -> Verdict:
    return Verdict(
        case=case,
        place=f"{finding.path}:{finding.line}",
        summary=finding.summary,
        evidence=tuple(
            f"{step.place.path}:{step.place.line} {step.text}" if step.place else step.text
            for step in finding.evidence
        ),
        label=label.summary if label else None,
    )


def updated_verdicts(file: Path, outcomes: Sequence[Outcome]) -> list[Verdict]:
    """Adds the new findings to the file. What a person has judged is never removed."""
    found = {each.key: each for outcome in outcomes for _, each in matched(outcome)}
    judged = {each.key: each for each in read_list(file, Verdict) if each.is_true is not None}
    verdicts = sorted((found | judged).values(), key=lambda each: each.label is not None)
    write_list(file, verdicts)
    return verdicts


def read_list(file: Path, kind: type[_Item]) -> list[_Item]:
    if not file.exists():
        return []
    try:
        return TypeAdapter(list[kind]).validate_json(file.read_bytes())  # type: ignore[valid-type]
    except ValidationError as error:
        raise ReviewError(f"{file}: {error}") from None


def write_list(file: Path, items: Sequence[Frozen]) -> None:
    draft = file.with_suffix(".part")
    draft.write_text(
        "[\n" + ",\n".join(each.model_dump_json(indent=1) for each in items) + "\n]\n",
        encoding="utf-8",
    )
    draft.replace(file)
