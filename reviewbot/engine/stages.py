"""The stages after the rules, as settings and reports know them."""

from typing import Literal

from reviewbot.config import RuleOptions
from reviewbot.rule import Reporter

JOBS = Reporter(
    "rerun",
    "blocker",
    """\
A job of `reviewbot verify` ran on the change and failed.

The finding gives the measured figures or the error, with the commit, device, versions and command.
[Reruns](reruns.md) says how to declare jobs.""",
)

CLAIMS = Reporter(
    "claim",
    "warning",
    """\
A figure or statement in the description is refuted.

The finding quotes the claim and gives the right value. An ambiguous claim is never refuted.
[Claims](claims.md) says what is read and how it is judged.""",
)


class _ModelOptions(RuleOptions):
    severity: Literal["warning", "note"] | None = None


MODEL = Reporter(
    "ai",
    "warning",
    """\
A fault that takes judgement, proposed by Claude and then put to proof.

It runs only with `--ai`, and never fails a check, whatever `--fail-on` says.
[The Claude pass](ai.md) says what is sent, and how to limit the cost.""",
    options=_ModelOptions,
)

STAGES = (JOBS, CLAIMS, MODEL)
