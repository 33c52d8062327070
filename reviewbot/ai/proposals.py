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
    """A new file named `test_*.py`, beside the tests of the code concerned."""
    source: str
    stand_ins: list[str]
    """Packages that are not installed, and that need only be importable, such as `ray`."""
    ranks: int
    """1, or how many processes torchrun starts pytest in."""
    cuda: bool
    """Whether it needs CUDA or NCCL, which are emulated where there is no GPU."""


class Proposal(Shape):
    summary: str
    """One sentence that names the symbol, and says what goes wrong when."""
    severity: Literal["warning", "note"]
    """A warning is wrong behaviour. A note is about a doc, the description or a missing test."""
    is_only_suspected: bool
    """Then it is posted only if its test reproduces it."""
    origin: Origin
    """`made-stale`: it makes old code wrong. `exposed`: it reaches an old, latent fault."""
    location: Citation
    steps: list[ProposedStep]
    fix: str
    """What the author should do, in a sentence or two."""
    run: int | None
    """The number of a `run_test` whose test and patch go with it. Then leave out the next two."""
    test: ProposedTest | None
    edits: list[ProposedEdit]
    edits_are_whole_fix: bool


class Investigation(Shape):
    findings: list[Proposal]


class MendedStep(Shape):
    number: int
    """Of the step that it replaces, from 1."""
    step: ProposedStep


class Challenge(Shape):
    reason: str
    truth: int
    """The chance, from 0 to 100, that the fault is real, and brought or exposed by this change."""
    worth: int
    """The chance, from 0 to 100, that a maintainer who believed it would want to have been told."""
    mended_summary: str | None
    """Only where the fault is real and the summary misstates or overstates it."""
    mended_steps: list[MendedStep]


class ReadingChallenge(Shape):
    reason: str
    verdict: Literal["refuted", "stands"]
    confidence: int
    """From 0 to 100."""
