"""A change to performance-sensitive code is described as faster, with no figures.

To fix it, give the measurement before and after, with the model, config and hardware.

### When it stays quiet

- The description has a figure, a picture or a link to a Weights & Biases run.
- What gets faster is CI, tests or a build.
- The change edits nothing under `paths`. The packs for NeMo-RL, Megatron-LM and miles set them.

### Settings

```toml
[rules.perf-evidence]
paths = ["/src/kernels/", "/src/train.py"]
```
"""

from collections.abc import Iterator

from reviewbot.config import Globs, RuleOptions
from reviewbot.model import Action, Severity, Step
from reviewbot.prose import code, count
from reviewbot.repo import globs
from reviewbot.rule import Context, Fault, step

SEVERITY: Severity = "note"


class Options(RuleOptions):
    paths: Globs = ()


def check(context: Context) -> Iterator[Fault]:
    patterns, pull_request = context.options(Options).paths, context.review.pull_request
    if not patterns:
        context.stand_down("no path is marked as sensitive to speed")
        return
    if pull_request.body is None:
        context.stand_down("no --description was given")
        return
    touched = [
        file
        for file in context.change.files
        if globs.matches(file.path, patterns)
        and not (context.is_excluded(file.path) or file.path.endswith((".md", ".rst")))
    ]
    if not touched:
        return
    from reviewbot.claims.document import MAX_CHARACTERS
    from reviewbot.claims.statements.performance import promise_of_speed, shows_figures

    text = f"{pull_request.title or ''}\n\n{pull_request.body}"
    if len(text) > MAX_CHARACTERS:
        context.skip(None, f"the description is longer than {MAX_CHARACTERS:,} characters")
    elif (promise := promise_of_speed(text)) and not shows_figures(text):
        first = touched[0]
        others = f" and {count(len(touched) - 1, 'more such file')}" if touched[1:] else ""
        edits = f"It edits {code(first.path)}{others}, which the settings mark as sensitive."
        yield Fault(
            path=None,
            line=None,
            symbol="figures",
            summary=f"The change is described as faster ({code(promise, 100)}), with no figures.",
            origin="introduced",
            evidence=[
                step(edits, context.head if first.new_path else context.base, first.path),
                Step(text="The description has no timing, rate, table or chart."),
            ],
            actions=[
                Action(
                    text="Add the figures before and after, with the model, config and hardware."
                )
            ],
        )
