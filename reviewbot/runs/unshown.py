"""What a changed statement can do that running its line does not show."""

import ast
from collections.abc import Iterator
from contextlib import suppress

from reviewbot.errors import Unreadable
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.mentions import mentions
from reviewbot.lang.python.module import read_module
from reviewbot.prose import code
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Review
from reviewbot.runs.exercised import changed_statements
from reviewbot.runs.plan import Trace

_RUN_IN_PART = (ast.IfExp, ast.BoolOp, ast.Lambda)


def unshown(review: Review, trace: Trace) -> Iterator[str]:
    """Each is a clause that says why the run is no proof of unchanged behaviour."""
    change = review.change
    for path, statements in review.once(changed_statements).items():
        module, old = read_module(change.head, path), set()
        with suppress(Unreadable):
            if before := change.base_path(path):
                old = set(map(ast.dump, read_module(change.base, before).nodes(*_RUN_IN_PART)))
        changed = {line for each in statements for line in each.span}
        for node in module.nodes(*_RUN_IN_PART):
            if node.lineno in changed and ast.dump(node) not in old:
                yield f"no trace can show that all of line {node.lineno} of {code(path)} ran"
        # An import sets a constant or a default, but only its readers show what that does.
        outside = {line for each in statements if not each.function for line in each.span}
        stores = (each for each in module.nodes(ast.Name) if isinstance(each.ctx, ast.Store))
        names = {each.id for each in stores if each.lineno in outside}
        for name, file, line in _readers(change.head, path, names):
            if line not in trace.lines.get(file, ()):
                where = f"line {line} of {code(file)}"
                yield f"it was not seen to run {where}, which reads {code(name)}"


def _readers(snapshot: Snapshot, home: str, names: set[str]) -> Iterator[tuple[str, str, int]]:
    for path in search(snapshot, names, ["*.py"]).paths:
        with suppress(Unreadable):
            found = {} if is_test_code(path) else mentions(snapshot, path)
            for name in sorted(names & found.keys()):
                is_ours = path == home or any(m.kind in ("import", "export") for m in found[name])
                for kind, line in found[name]:
                    if kind == "attribute" or (kind == "name" and is_ours):
                        yield name, path, line
