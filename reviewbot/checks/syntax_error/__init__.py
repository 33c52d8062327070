"""A file that parsed or compiled at the base, or is new, does not.

It reports each file's first error.

| Files | Must |
|---|---|
| `.py`, `.pyi`, Python scripts | Compile |
| `.yaml`, `.yml` | Parse, and define each alias |
| `.json`, `.ipynb` | Parse; `NaN` is allowed |
| `.toml` | Parse as TOML 1.0 |
| `.sh`, `.bash`, `sh` and `bash` scripts | Pass `bash -n` |

Python must also suit the least version that its project or script declares: its syntax and, outside
tests, its evaluated annotations (`X | None`) and common library names (`typing.Self`).
`"X" | None` is reported too, as are invalid settings for reviewbot.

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
