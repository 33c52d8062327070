"""The edit that follows a path to where it has gone."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from reviewbot.checks.missing_path.mention import Mention
from reviewbot.model import Edit
from reviewbot.prose import split_lines
from reviewbot.repo.change import Change
from reviewbot.repo.snapshot import Snapshot


def is_same_file(change: Change, old: str, new: str) -> bool:
    """Whether it has kept its name or its content."""
    if old in change.base.folders or old == new:
        return True
    is_alike = posixpath.basename(old) == posixpath.basename(new)
    is_alike |= change.base.entries.get(old) == change.head.entries.get(new)
    return is_alike and change.head_path(old) == new


def edits_for(head: Snapshot, own: Sequence[Mention], old: str, new: str) -> tuple[Edit, ...]:
    """For mentions in one file. None at all if a line does not spell the part that differs."""
    path = own[0].site.path
    before = dict(enumerate(split_lines(head.text(path)), 1))
    after: dict[int, str] = {}
    for mention in own:
        number = mention.site.line
        end = r"(?![\w-])" if mention.is_module else r"(?![\w-]|[./]\w)"
        for written, wanted in _spellings(mention, old, new):
            # A bare name may end another path too.
            start = (
                r"(?<![\w.-])" if "/" in written or written != mention.written else r"(?<![\w./-])"
            )
            pattern = re.compile(start + re.escape(written) + end)
            if written != wanted and pattern.search(before.get(number, "")):
                after[number] = wanted.join(pattern.split(after.get(number, before[number])))
                break
        else:
            return ()
    return tuple(Edit(path=path, line=n, old=before[n], new=line) for n, line in after.items())


def _spellings(mention: Mention, old: str, new: str) -> Iterator[tuple[str, str]]:
    written = mention.written.rstrip("/")
    stem, suffix = posixpath.splitext(old)
    if suffix and not written.endswith(suffix):
        old, new = stem, posixpath.splitext(new)[0]
    shared = posixpath.commonpath([posixpath.dirname(old), posixpath.dirname(new)])
    before, after = (each[len(shared) :].lstrip("/") for each in (old, new))
    if mention.is_module:
        package = posixpath.basename(shared)
        if package in written.split(".") and old.endswith("__main__") == new.endswith("__main__"):
            before, after = (each.removesuffix("/__main__") for each in (before, after))
            changed = written.replace(
                f"{package}.{before.replace('/', '.')}", f"{package}.{after.replace('/', '.')}", 1
            )
            yield written, changed
        return
    if old != new and f"/{written}".endswith(f"/{before}"):
        yield written, written.removesuffix(before) + after
        yield before, after
    elif mention.start is not None:
        yield written, posixpath.relpath(f"/{new}", f"/{mention.start}")
    elif "/" in written and f"/{old}".endswith(f"/{written}"):
        start = old.removesuffix(written)
        if not mention.site.path.startswith(start):  # the file has left that project too
            yield written, new
