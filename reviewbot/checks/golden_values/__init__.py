"""A changed golden file holds NaN or infinity, is malformed or empty, or contradicts its header.

It reads training goldens (`{metric: {start_step, end_step, step_interval, values}}`, with values
keyed by step or as a list) and inference goldens (keyed by request). Unknown keys are fine.

| In a changed file | Severity |
|---|---|
| A value that was finite and no longer is; the finding leads with it | blocker |
| A new NaN or infinity, as a string or a literal, in any spelling | blocker |
| Invalid JSON, no metrics, a metric with no values, a value that is no number | blocker |
| A first or last step that is not the header's, or a step off its interval | blocker |
| Steps missing between the first and the last | warning |
| NaN or infinity that was there before | one note; a blocker where the head has the `gate` |
| Only timings, in mid-run, at 1% of steps or fewer | a note; with the `gate`, a blocker |

### When it stays quiet

- Metrics start at different steps, or start 1 with interval 5 gives 1, 5, 10.
- "nan" is generated text or a prompt.
- The file was at odds with its header in the same way before.

### Fix

Where a timing is NaN at its first step, `--fix` drops that step and moves `start_step`, keeping the
file's formatting. It never invents a value: anything else needs a new recording.

### Settings

```toml
[rules.golden-values]
files = ["golden_values*.json", "**/golden_values/**/*.json"]  # the default; golden-drift's too
gate = "tools/check_goldens.py"  # CI's script that rejects any changed golden that holds NaN
```

### Limits

It does not know which metrics a test compares. Values in a list name no steps, so they are not held
to the header. A named file that it cannot read is listed as not checked: CSV, JSON Lines or another
format, a file in Git LFS, a symbolic link, or one that was malformed in the same way before.
"""

from collections.abc import Iterator

from reviewbot.config import Globs, RuleOptions
from reviewbot.lang.data.goldens import DEFAULT_FILES, changed_goldens
from reviewbot.rule import Context, Fault

SEVERITY = "blocker"


class Options(RuleOptions):
    files: Globs = DEFAULT_FILES
    gate: str | None = None


def check(context: Context) -> Iterator[Fault]:
    for file in changed_goldens(context.change, context.review.settings.rules):
        from reviewbot.checks.golden_values.faults import faults_in

        gate = context.options(Options).gate
        with context.reading():
            yield from faults_in(context, file, gate if gate in context.head.entries else None)
