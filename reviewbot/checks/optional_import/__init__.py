"""A module that loaded without an optional dependency now needs it on import.

A package is optional if the manifests list it only in extras, groups or side lists, or omit it
while the repository mostly guards it. First-party imports are followed.

It is reported where the module has to load without the package:

- the project's top `__init__.py` loads it, even if the change only made the dependency an extra;
- it, or a module that loads it, guards that package, or did;
- five modules in other folders load it, and need nothing optional.

So is the stand-in for a guarded import, `None` or the result of `safe_import`, that is
used on import: as a base class, a decorator, or for an attribute.

### When it stays quiet

- The module, or a package above it, already needed the dependency.
- Much of the package needs it, or it comes with torch or transformers.
- The change drops its guards in several files at once.
- The file is a test, an example or a script.

### Fix

Import it in the function that uses it, or guard it with `except ImportError`. If everyone needs
it, declare it as required.

### Limits

Only unindented imports count. What a dependency itself imports is unknown.
"""

from collections.abc import Iterator

from reviewbot.lang.data.manifests import is_manifest
from reviewbot.rule import Context, Fault, Turn

SEVERITY = "warning"


def check(context: Context) -> Iterator[Fault | Turn]:
    if any(file.path.endswith(".py") or is_manifest(file.path) for file in context.change.files):
        from reviewbot.checks.optional_import.find import optional_imports

        yield from optional_imports(context)
