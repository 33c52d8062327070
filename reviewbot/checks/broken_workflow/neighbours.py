"""The workflows and actions of a tree, and which calls which."""

import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress

from reviewbot.errors import Unreadable
from reviewbot.lang.data.workflows.workflow import Unit, Workflow, read_workflow, text_of
from reviewbot.lang.layout import is_action, is_workflow
from reviewbot.lang.locations import is_within, resolve
from reviewbot.repo.snapshot import Snapshot

_OWN_REPOSITORY = re.compile(r"^$|github\.repository\b|\.repo\.full_name")


def texts(snapshot: Snapshot) -> dict[str, str]:
    return snapshot.derive(_texts)


def _texts(snapshot: Snapshot) -> dict[str, str]:
    found = {}
    for path in snapshot.files(".yml", ".yaml"):
        if is_workflow(path) or is_action(path):
            with suppress(Unreadable):
                found[path] = snapshot.text(path)
    return found


def with_callers(snapshot: Snapshot, paths: Iterable[str]) -> set[str]:
    """Those files, and all that may call them, however indirectly."""
    found = list(paths)
    for path in found:  # which grows
        name = posixpath.dirname(path) if is_action(path) else path
        call = re.compile(rf"uses: *['\"]?\./(\S*/)?{re.escape(name)}(?![\w.-])")
        users = (p for p, text in texts(snapshot).items() if name in text and call.search(text))
        found += [each for each in users if each not in found]
    return set(found)


def argument(unit: Unit, name: str) -> str:
    given = unit.table("with").get(name)
    return text_of(given.node) if given else ""


def local_target(job: Unit, caller: Unit) -> str | None:
    """The path in this repository that a job, or one of its steps, `uses`."""
    uses = caller.plain("uses")
    if not uses.startswith("./") or "${{" in uses:
        return None
    path = resolve("", uses)
    earlier = job.steps[: job.steps.index(caller)] if caller is not job else []
    checkouts = {
        resolve("", argument(step, "path")): argument(step, "repository")
        for step in earlier
        if step.plain("uses").startswith("actions/checkout")
    }
    folder = max((each for each in checkouts if is_within(path, each)), key=len, default="")
    is_own = _OWN_REPOSITORY.search(checkouts.get(folder, ""))
    return path.removeprefix(folder).lstrip("/") if is_own else None


def file_of(snapshot: Snapshot, target: str) -> str | None:
    """An action is called by its folder."""
    names = (posixpath.join(target, name) for name in ("action.yml", "action.yaml"))
    return next((path for path in (target, *names) if path in snapshot.entries), None)


def callee(snapshot: Snapshot, job: Unit, caller: Unit) -> Workflow | None:
    """None where it is not local, or cannot be read."""
    target = local_target(job, caller)
    path = None if target is None else file_of(snapshot, target)
    if path and (is_workflow if caller is job else is_action)(path):
        with suppress(Unreadable):
            return read_workflow(snapshot, path)
    return None
