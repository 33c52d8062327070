"""A changed golden file holds NaN or infinity, is malformed or empty, or contradicts its header.

It reads every [format of metric file](golden.md#inputs) that is text. A named file in another
format, or in Git LFS, is listed as not checked.

| In a changed file | Severity |
|---|---|
| A new NaN or infinity, as a string or a literal | blocker |
| Invalid JSON, no metrics or values, or a value that is no number | blocker |
| A step that does not fit `start_step`, `end_step` or `step_interval` | blocker |
| Steps missing between the first and the last | warning |
| An old NaN or infinity, or a placeholder | note; with a `gate`, blocker |

A placeholder is NaN where a healthy run logs nothing: the first step's timing, a few timings in
mid-run or those between regular logs, the steps before a resume, early gaps in a count of zeros,
or a count's old gaps that have only moved.

### Fix

Where a timing is NaN at its first step, `--fix` drops that step. Anything else needs a new
recording.

### Settings

```toml
[rules.golden-values]
# Default: .json, .jsonl, .csv, .tsv, .txt or .log named golden_values*, or below golden_values/
files = ["tests/losses/*.txt"]
gate = "tools/check_goldens.py"  # CI's script that rejects any changed golden that holds NaN
```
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
