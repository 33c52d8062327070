"""Narrow the work by text, since reading the manifests and the imports behind a file is dear."""

from collections.abc import Iterator

from reviewbot.checks.optional_import.graph import is_library
from reviewbot.checks.optional_import.imports import unguarded
from reviewbot.checks.optional_import.stand_ins import misused_stand_ins
from reviewbot.lang.data.manifests import is_manifest
from reviewbot.rule import Context, Fault, Turn


def optional_imports(context: Context) -> Iterator[Fault | Turn]:
    change, base, head = context.change, context.base, context.head
    paths = (file.new_file for file in change.changed(".py"))
    changed = [p for p in paths if p and is_library(head, p) and not context.is_excluded(p)]
    yield from misused_stand_ins(context, changed)
    # A file that is new or has moved matters only through an old one that comes to import it.
    gaining = []
    for path in (path for path in changed if change.base_path(path) == path):
        with context.reading():
            if unguarded(head.text(path)).keys() - unguarded(base.text(path)):
                gaining.append(path)
    if gaining or any(is_manifest(file.path) for file in change.files):
        from reviewbot.checks.optional_import.leaks import leaks

        yield from leaks(context, gaining)
