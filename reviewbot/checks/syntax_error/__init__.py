"""A file that parsed or compiled at the base, or is new, does not.

### What it reports

The first error in each file, in the words of its parser. Nothing is run.

| Files | Must |
|---|---|
| `.py`, `.pyi`, and scripts with a Python shebang | Compile. So a repeated keyword, a `return` outside a function, a NUL byte or a wrong encoding counts. |
| `.yaml`, `.yml` | Parse with libyaml or with PyYAML, and define each alias. |
| `.json`, `.ipynb` | Parse as Python reads JSON, which allows `NaN`. |
| `.toml` | Parse as TOML 1.0. |
| `.sh`, `.bash`, and scripts with an `sh` or `bash` shebang | Pass `bash -n`. |

A script is a file with no suffix, or a batch job (`.sbatch`, `.slurm`, `.sub`, `.pbs`).

Python must also be no newer than the least version that the nearest `pyproject.toml`, `setup.cfg`
or `setup.py` declares, or that the script's own shebang or `requires-python` comment does. Where a
change lowers that version, the files that it leaves behind are one finding, on the declaration.
With no declaration, the syntax of any Python up to 3.15 passes, whichever one runs reviewbot.

Conflict markers that `merge-conflict` reports are not told twice.

### When it stays quiet

- The file did not parse at the base either.
- It is a template: a new or renamed file in which the parser stops at a placeholder, such as
  `{{ x }}`, `{% if %}`, `{x}`, `${X}`, `@X@` or `<your path>`, or one of a Helm chart's or a
  cookiecutter's templates. An error elsewhere in a file with placeholders is reported, and what
  stands in Python's strings and comments is no placeholder. Any other file that parsed at the base
  is a template only if it had a bare `{{ x }}` there, or starts to use Helm's `.Values`.
- It is faulty on purpose. Among tests, fixtures or examples, that is a file whose opening comment
  newly says so, one that a test expects to fail, a new one in a folder of fixtures or test data
  that no test imports, or a new one named for its fault: `invalid_config.yaml`, but not
  `bad_words.py`. No name or folder excuses a file that parsed at the base, a test module, a
  `conftest.py` or a module of a package.
- Its reader takes more: comments and trailing commas in `tsconfig.json`, editors' settings and the
  like, or wherever the base had them; one JSON value to a line; TOML 1.1 for Cargo, uv or ruff.
- It is empty, a symbolic link, a Git LFS pointer, or encrypted by git-crypt.
- Newer Python is in a stub, in a file named after a version, or in a module that is imported
  behind a test of the version.
- It has a `python2` shebang, and is new or had that at the base.
- A script is for another shell, turns on aliases, or has ended before the error, as one with an
  archive at its end does.

### The fix

Correct the line. For newer Python, write it the older way, or raise the declared version.

### Limits

Shell scripts are listed as not checked without bash 4.3. Code inside another file, such as a
workflow's `run` or a notebook's cell, is not parsed. Python 3.7 stands for every older version.
"""  # noqa: E501

from collections.abc import Iterator
from dataclasses import replace

from reviewbot.rule import Better, Context, Fault

SEVERITY = "blocker"
CHECKS_MERGES = True


def check(context: Context) -> Iterator[Fault]:
    from reviewbot.checks.syntax_error.find import syntax_errors

    markers = Better("merge-conflict", "markers")
    return (replace(fault, yields_to=markers) for fault in syntax_errors(context))
