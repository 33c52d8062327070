"""A fault that takes judgement, proposed by Claude and then put to proof.

It runs only with `--ai`, since it sends code to Anthropic. Code checks every citation and patch,
and a separate call tries to refute the finding. What survives is marked as model-written, and never
fails a check, whatever `--fail-on` says.

[The Claude pass](ai.md) says what is sent, and how to limit the cost.
"""

from collections.abc import Iterator
from typing import Literal

from reviewbot.config import RuleOptions
from reviewbot.rule import Context, Fault

SEVERITY = "warning"


class Options(RuleOptions):
    severity: Literal["warning", "note"] | None = None


def check(context: Context) -> Iterator[Fault]:
    if context.review.ai is None:
        context.stand_down("the Claude pass was not asked for")
        return
    from reviewbot.ai.reviewing import model_faults

    yield from model_faults(context)
