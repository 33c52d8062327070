"""A first-party module, name or call keyword does not resolve after the change.

It reports what resolved at the base and no longer does, in any file, touched or not, and what the
change newly writes that does not resolve:

- a module in an import, `importlib.import_module` or `pytest.importorskip`;
- a name in `from module import name` or `module.name`, or that `mock.patch` or `monkeypatch`
  replaces in a module;
- a keyword passed to a function, a constructor, a dataclass (with its inherited fields), a method
  called through `self`, `cls`, `super()` or its class, or `functools.partial` of any of them;
- a field passed to `dataclasses.replace`.

It also reports a new circle of top-level `from` imports that fails whichever module loads first.

Where a wide pattern of `.gitignore`, such as `checkpoint*` or `data/`, keeps the missing module out
of git, the finding names that line. A top-level name could also be an installed package, so it is
reported only if it replaces a deleted module, or if the review is of a working tree that has its
source on disk. A clone, a link or a file with a generator's header does not count.

Executable Python scripts with no suffix are read too, and so are notebooks. In a notebook, only
what resolved at the base counts.

Code in a submodule counts as first-party. After a bump, nested ones included, it reports what the
repository uses and the new pin lacks. A bumped pin that cannot be had is listed as not checked. A
pin that the change leaves alone is read only if a clone on this machine holds it.

Two cases are warnings: a guarded import that resolved at the base and now makes a test skip, and
an import that only type checkers read. That is a note if the change writes it.

### When it stays quiet

- It was already broken at the base, even if the change moves the code.
- The error is caught, or the file first asks with `hasattr`, `find_spec` or the like.
- The name may be made at run time, or another distribution may supply the module.
- The module is compiled or generated, or `.gitignore` names it, as in `build_info.py`.
- The callee takes `**kwargs`, or a decorator, base class or subclass may change its signature.

### Fix

After a rename or a move, the finding has a diff. `--fix` does not apply it, since the meaning may
have changed too.

### Limits

Calls on other objects, and positional arguments, are left to `broken-call`. It does not check
attributes of classes, other dotted paths in strings and configs, or a submodule's own imports.
"""

from collections.abc import Iterator

from reviewbot.lang.python.sources import may_break_python
from reviewbot.repo.change import Change, FileChange
from reviewbot.rule import Context, Fault, Turn

SEVERITY = "blocker"
CHECKS_MERGES = True


def silenced_by_files(change: Change) -> list[FileChange]:
    return change.changed(".gitignore") if change.changed(".py") else []


def check(context: Context) -> Iterator[Fault | Turn]:
    if may_break_python(context.change):
        from reviewbot.checks.broken_import.find import broken_imports

        yield from broken_imports(context)
