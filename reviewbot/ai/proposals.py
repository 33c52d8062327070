"""What the model may answer. Nothing in it can approve, or touch a rule's finding or a setting."""

from typing import Literal

from reviewbot.ai.schemas import Shape
from reviewbot.ai.trees import Side
from reviewbot.model import Origin


class Citation(Shape):
    path: str
    side: Side
    line: int
    quote: str
    """The exact text that begins on that line."""


class ProposedStep(Shape):
    text: str
    """One sentence on what the cited code does, and what follows."""
    citation: Citation


class ProposedEdit(Shape):
    path: str
    line: int
    """At the head, where `old` starts."""
    old: str
    """Whole lines, exactly. Empty to insert before `line`."""
    new: str


class ProposedTest(Shape):
    path: str
    """A new pytest file, beside the tests of the code concerned."""
    source: str


class Proposal(Shape):
    summary: str
    """One sentence that names the symbol, and says what goes wrong when."""
    severity: Literal["warning", "note"]
    """A warning is wrong behaviour. A note is a stale doc or a missing test."""
    origin: Origin
    """`made-stale` where the fault shows in old code that this change makes wrong."""
    location: Citation
    steps: list[ProposedStep]
    fix: str
    """What the author should do, in a sentence or two."""
    edits: list[ProposedEdit]
    edits_are_whole_fix: bool
    test: ProposedTest | None


class Investigation(Shape):
    findings: list[Proposal]


class Challenge(Shape):
    reason: str
    verdict: Literal["refuted", "stands"]
    confidence: int
    """From 0 to 100."""
