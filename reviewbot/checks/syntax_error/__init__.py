"""A file that parsed or compiled at the base, or is new, does not.

It reports the first error in each file. Nothing is run.

| Files | Must |
|---|---|
| `.py`, `.pyi`, and scripts with a Python shebang | Compile |
| `.yaml`, `.yml` | Parse, and define each alias |
| `.json`, `.ipynb` | Parse as Python reads JSON, which allows `NaN` |
| `.toml` | Parse as TOML 1.0 |
| `.sh`, `.bash`, and scripts with an `sh` or `bash` shebang | Pass `bash -n` |

Python must also suit the least version that its project or script declares: in its syntax and,
outside tests, in its evaluated annotations (`X | None`, `list[int]`) and the common names of the
standard library (`typing.Self`). `"X" | None` is reported with no declaration too. So are invalid
settings for reviewbot.

### When it stays quiet

- The file did not parse at the base either.
- A newer feature is guarded, or three other files already use it.
- It is a template, with placeholders such as `{{ x }}` or `${X}`.
- It is test data that is faulty on purpose.
- Its reader takes more, as with comments in `tsconfig.json`.
- It is a symbolic link, a Git LFS pointer, or encrypted by git-crypt.

### Limits

Shell scripts are listed as not checked without bash 4.3. Code inside another file, such as a
workflow's `run` or a notebook's cell, is not parsed.
"""

from collections.abc import Iterator
from dataclasses import replace

from reviewbot.rule import Better, Context, Fault

SEVERITY = "blocker"
CHECKS_MERGES = True


def check(context: Context) -> Iterator[Fault]:
    from reviewbot.checks.syntax_error.find import syntax_errors

    markers = Better("merge-conflict", "markers")
    return (replace(fault, yields_to=markers) for fault in syntax_errors(context))
