"""The stages after the rules, as settings and reports know them."""

from typing import Literal

from reviewbot.config import RuleOptions
from reviewbot.rule import Reporter

JOBS = Reporter(
    "rerun",
    "blocker",
    """\
A job of `reviewbot verify` ran on the change and failed.

Only `reviewbot verify` runs jobs; `check` never does. The finding gives the measured figures, with
the commit, device, versions and command. A job that runs at the base and crashes or hangs at the
head has failed too, and the finding shows the error. One that runs on neither side, or passes a
limit, has shown nothing about the change: it is an `error`, and is listed as not checked.

[Reruns](reruns.md) says how to declare jobs.""",
)

CLAIMS = Reporter(
    "claim",
    "warning",
    """\
A figure or statement in the description is refuted.

With `--description`, every checkable claim is listed as verified, refuted or unverified, with its
working. A refuted one is also a finding, which quotes the claim and gives the right value. An
ambiguous claim is unverified, never refuted, and a miss of one unit in the last digit is only noted
in the list.

[Claims](claims.md) says what is read and how it is judged.""",
)


class _ModelOptions(RuleOptions):
    severity: Literal["warning", "note"] | None = None


MODEL = Reporter(
    "ai",
    "warning",
    """\
A fault that takes judgement, proposed by Claude and then put to proof.

It runs only with `--ai`, since it sends code to Anthropic. Code checks every citation and patch,
and a separate call tries to refute the finding. What survives is marked as model-written, and never
fails a check, whatever `--fail-on` says.

[The Claude pass](ai.md) says what is sent, and how to limit the cost.""",
    options=_ModelOptions,
)

STAGES = (JOBS, CLAIMS, MODEL)
