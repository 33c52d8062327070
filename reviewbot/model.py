"""The report. Its fields are the keys of `--format json`, so they are only ever added to."""

import hashlib
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from reviewbot.prose import code

Severity = Literal["blocker", "warning", "note"]
Origin = Literal["introduced", "made-stale", "exposed"]
Proof = Literal["read", "reproduced", "argued"]  # by a rule, by a run, or by a model alone
Verdict = Literal["verified", "refuted", "unverified"]
AtMerge = Literal["conflict", "heads-up"]
SEVERITIES: tuple[Severity, ...] = ("blocker", "warning", "note")


def fingerprint(rule: str, path: str, symbol: str) -> str:
    """No line and no commit go in, so it survives a rebase. Users have these stored."""
    identity = "\0".join([rule, path, symbol])
    return hashlib.sha256(identity.encode(errors="backslashreplace")).hexdigest()[:16]


class Frozen(BaseModel):
    # Validators are built on first use: a clean review needs few of them.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Place(Frozen):
    """Lines of a file, or a whole file, or (with no path) a commit."""

    path: str | None = None
    line: int | None = None
    end_line: int | None = None
    commit: str | None = None  # None stands for the head
    repository_url: str | None = None  # only where it is not the reviewed repository
    submodule: str | None = None  # the submodule that `path` and `commit` belong to


class Step(Frozen):
    """One link in the chain of evidence."""

    text: str
    place: Place | None = None


class Edit(Frozen):
    """Replace `old`, which is whole lines of the head starting at `line`, by `new`.

    An empty `old` inserts before that line. Lines end in LF whatever the file uses.
    """

    path: str
    line: int
    old: str
    new: str


class Action(Frozen):
    """Something the author can do about a finding."""

    text: str
    edits: tuple[Edit, ...] = ()
    command: str | None = None  # shell, with every argument quoted
    safe: bool = False  # `--fix` may apply the edits
    whole: bool = False  # the edits leave nothing else to do, though a person must choose them


class Experiment(Frozen):
    """A test that a model wrote for the fault at a line, and the patch that should make it pass."""

    path: str
    line: int
    test_path: str
    test: str
    edits: tuple[Edit, ...] = ()
    stand_ins: tuple[str, ...] = ()  # packages
    ranks: int = 1
    cuda: bool = False


class Finding(Frozen):
    rule: str
    severity: Severity
    path: str | None
    line: int | None
    symbol: str
    summary: str
    origin: Origin
    evidence: tuple[Step, ...]
    actions: tuple[Action, ...]
    fingerprint: str
    excerpt: str | None = None  # the source line at `line`
    group: str | None = None  # findings of one rule with the same group share one cause
    written_by: str | None = None  # the model that proposed it, where no rule did
    proof: Proof = "read"
    experiment: Experiment | None = None  # that reproduced it
    at_merge: AtMerge | None = None  # where it shows only against the base's tip


class Waived(Frozen):
    finding: Finding
    reason: str
    source: Literal["comment", "trailer", "dismissal", "linter"]
    place: Place  # for a dismissal, the head at the time
    by: str | None = None  # the maintainer who dismissed it


class NotChecked(Frozen):
    rule: str
    path: str | None
    reason: str
    remedy: str | None = None
    blocks: bool = False  # the review failed here, as opposed to lacking something
    fingerprint: str | None = None  # only where it can be dismissed: a file past a limit
    dismissed: str | None = None  # why it no longer blocks, and on whose word

    def set_aside(self, why: str) -> "NotChecked":
        return self.model_copy(update={"blocks": False, "dismissed": why})


class Checked(Frozen):
    """A rule that ran to its end. Single files may still be under `not_checked`."""

    rule: str
    details: tuple[str, ...] = ()  # such as the tool and version that it used


class NotApplicable(Frozen):
    """A rule that had nothing to judge, such as one about a title that was not given."""

    rule: str
    reason: str


class Claim(Frozen):
    """Something that the description says, and what became of checking it."""

    kind: str  # a noun that takes an "s": "delta", "FLOPs figure"
    text: str  # the claim as written, with enough around it to find it
    verdict: Verdict
    reason: str  # the working, or what is missing
    line: int | None = None  # in the description
    stated: str | None = None  # the figure or value itself, as written
    correct: str | None = None  # what it should be, where refuted
    note: str | None = None  # a remark that is no fault
    place: Place | None = None  # the evidence in the repository
    # The kind of job that could settle it.
    settled_by: Literal["flops", "mfu", "golden", "same-output", "speed", "tests"] | None = None
    job: str | None = None  # the job that did
    differs: bool = False  # it is unverified, though a difference from what it says was seen
    read_by: str | None = None  # the model that found it, where our readers did not
    read_as: str | None = None  # what that model took it to say


class TestedFile(Frozen):
    path: str
    result: str  # the counts, in words
    passed: int
    chosen_for: str  # the changed file that is nearest to it


class Run(Frozen):
    """What became of one job of `reviewbot verify`."""

    job: str
    kind: str
    status: Literal["passed", "failed", "error", "skipped"]
    summary: str = ""
    details: tuple[str, ...] = ()
    commit: str | None = None  # None for a working tree
    device: str | None = None  # None if it never ran
    emulated: bool = False  # its CUDA ran on the CPU
    versions: dict[str, str] = {}
    command: str | None = None
    seconds: float | None = None
    log_tail: str | None = None  # for an error
    url: str | None = None
    tests: tuple[TestedFile, ...] = ()  # nearest to the change first
    left_out: tuple[str, ...] = ()  # affected test files that the time did not get through

    @property
    def provenance(self) -> str:
        commit = code(self.commit[:9]) if self.commit else "the working tree"
        versions = ", ".join(f"{name} {version}" for name, version in self.versions.items())
        device = f"{self.device}, emulating CUDA" if self.emulated else self.device
        where = f"{device}, with {versions}" if versions else device
        return f"The job {code(self.job)} ran {code(self.command)} at {commit} on {where}."


class SubmoduleCommit(Frozen):
    """A commit of the old pin that is not in the new pin's history."""

    sha: str
    subject: str
    status: Literal["kept", "dropped", "unsure"]
    reason: str = ""
    files: tuple[str, ...] = ()


class Submodule(Frozen):
    path: str
    old: str | None  # None where the change adds the submodule
    new: str | None  # None where it removes it
    relation: Literal["forward", "backward", "diverged", "unknown"]
    commits: tuple[SubmoduleCommit, ...] = ()
    ahead: int | None = None  # commits that only the new pin has
    behind: int | None = None  # commits that only the old pin has
    repository_url: str | None = None


class Drop(Frozen):
    """A proposal of the model that is not reported."""

    cause: str
    reason: str
    summary: str
    path: str | None = None
    line: int | None = None


class ReviewedFile(Frozen):
    path: str
    digest: str  # of its change
    marks: str  # a short digest of each changed line
    with_tests: bool  # the model could run them


class Cited(Frozen):
    """Lines that a finding rests on, with what it takes to find them again."""

    path: str
    at_base: bool
    line: int
    length: int
    marks: str  # of them, and of the lines around them
    copies: int  # in their file
    is_changed: bool


class Remembered(Frozen):
    finding: Finding  # as it was made
    head: str | None
    cited: tuple[Cited, ...]
    function: str  # a digest of the change to the function at fault
    description: str | None = None  # likewise, if it is about that
    rerun: str | None = None  # what its test last did
    rerun_at: str | None = None


class Fixed(Frozen):
    """A reproduced finding whose test passed at a later commit."""

    fingerprint: str
    summary: str
    commit: str | None


class Memory(Frozen):
    """What the Claude pass hands on to the next review of its pull request."""

    files: tuple[ReviewedFile, ...] = ()
    findings: tuple[Remembered, ...] = ()
    fixed: tuple[Fixed, ...] = ()
    tested: int = 0  # how many of the reviews behind it could run tests


class ModelUsage(Frozen):
    """What the Claude pass cost, and what became of its proposals."""

    model: str
    requests: int  # that were answered by the API; only their tokens are counted
    replayed: int  # from the cache, at no cost
    input_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    output_tokens: int
    cost_usd: float | None = None  # only where the settings give prices
    proposed: int
    dropped: dict[str, int]  # by cause
    drops: tuple[Drop, ...] = ()
    memory: Memory = Memory.model_construct()


class Report(Frozen):
    schema_version: Literal[1] = Field(default=1, serialization_alias="schema")
    base: str
    head: str | None  # None for a working tree, or the index
    staged: bool = False  # it is the index
    repository_url: str | None = None
    files_changed: int = 0
    settings: str = "the defaults"  # whose settings were used, in words
    packs: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    waived: tuple[Waived, ...] = ()
    claims: tuple[Claim, ...] = ()
    runs: tuple[Run, ...] = ()
    not_exercised: str | None = None  # what of the change no run has shown, if any ran
    submodules: tuple[Submodule, ...] = ()
    checked: tuple[Checked, ...] = ()
    not_checked: tuple[NotChecked, ...] = ()
    not_applicable: tuple[NotApplicable, ...] = ()
    disabled: tuple[str, ...] = ()  # rules that settings or flags switched off
    ai: ModelUsage | None = None

    @property
    def is_incomplete(self) -> bool:
        """Whether part of the review could not be done, so that it has not passed."""
        return any(gap.blocks for gap in self.not_checked)
