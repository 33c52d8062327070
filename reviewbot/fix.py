"""`--fix`: write the safe edits into the working tree."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from reviewbot.edits import apply_edits, overlap
from reviewbot.errors import ReviewError, Unreadable
from reviewbot.facts.python.syntax import parse
from reviewbot.model import Edit, Finding, Report
from reviewbot.repo.repository import Repository
from reviewbot.repo.text import decode, encoding_of
from reviewbot.review import Request, review

# One fix can call for another: an added import must then be sorted.
_MAX_ROUNDS = 10


@dataclass
class Fixes:
    report: Report  # of the tree as it is afterwards
    applied: list[Finding] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)  # path -> reason


def review_and_fix(request: Request) -> Fixes:
    if request.head is not None:
        raise ReviewError("--fix edits the working tree, so it cannot be used with --head")
    rules_only = replace(request, ai=None)  # the model is asked once, about what is left
    fixes = Fixes(review(rules_only))
    with Repository(request.repo, offline=True) as repository:
        root = repository.work_tree
    assert root is not None
    for _ in range(_MAX_ROUNDS):
        if not _fix_round(root, fixes):
            break
        fixes.report = review(rules_only)
    if request.ai:
        fixes.report = review(request)
    return fixes


def _fix_round(root: Path, fixes: Fixes) -> bool:
    """Apply the fixes that do not touch each other. Returns whether any was written."""
    taken: dict[str, list[Edit]] = {}
    mended: list[tuple[str, Finding]] = []
    for finding in fixes.report.findings:
        action = next((each for each in finding.actions if each.safe and each.edits), None)
        # A fix is written whole or not at all, which one file at a time can promise.
        if action is None or len({edit.path for edit in action.edits}) > 1:
            continue
        path = action.edits[0].path
        others = taken.get(path, [])
        fresh = [edit for edit in action.edits if edit not in others]
        if path not in fixes.refused and not any(overlap(a, b) for a in fresh for b in others):
            taken[path] = others + fresh
            mended.append((path, finding))
    for path, edits in taken.items():
        try:
            _rewrite(root, path, edits)
        except (OSError, ValueError, Unreadable) as error:
            fixes.refused[path] = error.reason if isinstance(error, Unreadable) else str(error)
    written = [finding for path, finding in mended if path not in fixes.refused]
    fixes.applied += written
    return bool(written)


def _rewrite(root: Path, path: str, edits: Sequence[Edit]) -> None:
    file = root.resolve() / path
    if file.resolve() != file:
        raise ValueError("it is reached through a symbolic link")
    before = file.read_bytes()
    encoding = encoding_of(path, before)
    after = apply_edits(before.decode(encoding), edits).encode(encoding)
    if path.endswith((".py", ".pyi")):
        parse(path, decode(path, after))
    # Write beside it and rename, so that a full disk or Ctrl-C cannot leave half a file.
    descriptor, name = tempfile.mkstemp(dir=file.parent, prefix=".reviewbot-")
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(after)
        shutil.copymode(file, name)
        Path(name).replace(file)
    finally:
        Path(name).unlink(missing_ok=True)
