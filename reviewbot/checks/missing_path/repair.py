"""Where a path has gone, and the edit that follows it there."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from reviewbot.checks.missing_path.mention import Mention
from reviewbot.model import Edit
from reviewbot.prose import nearest, split_lines
from reviewbot.repo.change import Change
from reviewbot.repo.snapshot import Snapshot


def successor(change: Change, old: str) -> str | None:
    """Where the head has a file of the base, or most of a folder."""
    if change.head.exists(old):
        return old
    if old not in change.base.folders:
        if (found := change.head_path(old)) and found != old and _is_like(change, old, found):
            return found if len(parts_of(change, old)) < 2 else None
        # Git sees no rename in a file that is much edited on the way, as from `.md` to `.mdx`.
        fresh, stem = [f.path for f in change.files if not f.old], posixpath.splitext(old)[0]
        added = [path for path in fresh if posixpath.splitext(path)[0] == stem]
        added = added or [path for path in fresh if path.endswith(f"/{posixpath.basename(old)}")]
        return added[0] if len(added) == 1 else None
    inside = [f for f in change.files if (f.old_path or "").startswith(f"{old}/")]
    homes = Counter(
        file.new_path.removesuffix(rest)
        for file in inside
        if file.new_path and file.new_path.endswith(rest := (file.old_path or "").removeprefix(old))
    )
    return next((home for home, n in homes.most_common(1) if 2 * n > len(inside)), None)


def _is_like(change: Change, old: str, new: str) -> bool:
    """Git also pairs two short files that share little but a licence."""
    is_near = nearest(posixpath.basename(old), [posixpath.basename(new)], cutoff=0.55)
    is_beside = posixpath.dirname(old) == posixpath.dirname(new)
    return bool(is_near) or is_beside or change.base.entries.get(old) == change.head.entries[new]


def parts_of(change: Change, old: str) -> list[str]:
    """The new files whose names go on from the old one's, as where it is split."""
    stem = posixpath.splitext(old)[0]
    new = (file.path for file in change.files if file.new_path not in (None, file.old_path))
    return [path for path in new if path.startswith((f"{stem}_", f"{stem}-"))]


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
