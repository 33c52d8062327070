"""The stages after the rules, as settings and reports know them."""

from typing import Literal

from reviewbot.config import RuleOptions
from reviewbot.rule import Reporter
from reviewbot.runs.results import UNPROVEN, UNTESTED

JOBS = Reporter(
    "rerun",
    "blocker",
    """\
A job of `reviewbot verify` ran on the change and failed.

The finding gives the measured figures or the error, with the commit, device, versions and command.
[Reruns](reruns.md) says how to declare jobs.""",
)

UNPROVEN_FIX = Reporter(
    UNPROVEN,
    "warning",
    """\
The new or changed tests of a fix all pass without the fix.

`reviewbot verify` runs the tests that a change adds or edits against the base's source. A change is
a fix if its title starts with "fix", or, where none is given, its first commit's does.

### When it stays quiet

- One of those tests fails without the change, is skipped, or cannot be imported there.
- The change touches only tests and docs, or its title says that it fixes those or CI.""",
)

UNTESTED_LINES = Reporter(
    UNTESTED,
    "note",
    """\
Changed source lines that nothing which ran has executed.

`reviewbot verify` traces every job that is not timed. For at most five files, those with the most
such lines first, a note names the functions and branches that no job entered.

### When it stays quiet

- No job ran, or the tests that are nearest to the file could not run.
- A process that loaded the file was killed, or could not be traced.
- The line, its branch or its function is marked `# pragma: no cover`.""",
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

A finding is *reproduced* if its test ran the cited line, failed at the head and passed with its
patch. Otherwise it is *argued*. Only `reviewbot verify` runs tests.

It runs only with `--ai`. Whatever `--fail-on` says, it fails no check, unless `ai.block-reproduced`
makes a reproduced warning a blocker.
[The Claude pass](ai.md) says what is sent, and how to limit the cost.""",
    options=_ModelOptions,
)

STAGES = (JOBS, UNPROVEN_FIX, UNTESTED_LINES, CLAIMS, MODEL)
