"""The labelled changes, and the check that each label fits its tree."""

import shlex
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

from pydantic import PositiveInt, StringConstraints, ValidationError

from reviewbot.errors import ReviewError, Unreadable
from reviewbot.model import Frozen
from reviewbot.repo.change import Change, open_change
from reviewbot.repo.repository import Repository

Sha = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40}$")]


class Label(Frozen):
    path: str
    lines: tuple[PositiveInt, PositiveInt]  # the first and the last, at the head
    kind: str
    fixed_by: Sha
    symbol: str = ""  # what is wrong, as the code spells it
    also: tuple[str, ...] = ()  # other files in which it shows

    def covers(self, path: str | None, line: int | None) -> bool:
        return path == self.path and self.lines[0] <= (line or 0) <= self.lines[1]


class Case(Frozen):
    name: str
    repository: str
    base: Sha
    head: Sha
    fault: tuple[Label, ...] = ()

    def clone(self, clones: Path) -> Path:
        return clones / self.repository.rstrip("/").rpartition("/")[2].removesuffix(".git")


class _File(Frozen):
    case: tuple[Case, ...]


def read_cases(file: Path, wanted: Sequence[str] = ()) -> list[Case]:
    """Those named in `wanted`, or all."""
    try:
        cases = _File.model_validate(tomllib.loads(file.read_text(encoding="utf-8"))).case
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, ValidationError) as error:
        raise ReviewError(f"{file}: {error}") from None
    names = Counter(case.name for case in cases)
    if repeated := [name for name, count in names.items() if count > 1]:
        raise ReviewError(f"{file}: two cases are named {repeated[0]}")
    if unknown := [name for name in wanted if name not in names]:
        raise ReviewError(f"no case is named {unknown[0]}. There are: {', '.join(names)}")
    return [case for case in cases if not wanted or case.name in wanted]


def require_fit(cases: Sequence[Case], clones: Path) -> None:
    """Raises `ReviewError`, with every misfit."""
    misfits = dict.fromkeys(each for case in cases for each in _misfits(case, case.clone(clones)))
    if misfits:
        raise ReviewError("\n".join(misfits))


def _misfits(case: Case, clone: Path) -> Iterator[str]:
    if not clone.is_dir():
        command = shlex.join(["git", "clone", "--bare", case.repository, str(clone)])
        yield f"a clone is missing. Run: {command}"
        return
    try:
        with Repository(clone, offline=True) as repository:
            commits = [case.base, case.head, *(label.fixed_by for label in case.fault)]
            if absent := [each for each in commits if not repository.commit(each)]:
                yield f"{case.name}: {clone} lacks {absent[0]}. It must be a whole, recent clone."
            elif case.base == case.head or not repository.is_ancestor(case.base, case.head):
                yield f"{case.name}: its head does not come after its base"
            else:
                change = open_change(repository, case.base, case.head)
                for label in case.fault:
                    if cause := _misfit(label, change, case.head):
                        yield f"{case.name}: {cause}"
    except (ReviewError, Unreadable) as error:
        yield f"{case.name}: {error}"


def _misfit(label: Label, change: Change, head: str) -> str | None:
    if not change.head.exists(label.path):
        return f"the head has no {label.path}"
    if not label.lines[0] <= label.lines[1] <= len(change.head.lines(label.path)):
        return f"{label.lines} is not a range of the lines of {label.path}"
    if label.fixed_by == head or not change.repository.is_ancestor(head, label.fixed_by):
        return f"the fix of {label.path} does not come after the head"
    return None
