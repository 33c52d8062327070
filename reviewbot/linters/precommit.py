"""The ruff, isort and black hooks of .pre-commit-config.yaml."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from reviewbot.errors import Unreadable
from reviewbot.lang.data.documents import (
    read_yaml,
    strings,
    table,
    yaml_child,
    yaml_documents,
    yaml_elements,
    yaml_line,
    yaml_value,
)
from reviewbot.linters.runs import Run, invocation
from reviewbot.repo.snapshot import Snapshot

CONFIG = ".pre-commit-config.yaml"
_ENTRIES = {
    "ruff": "ruff check",
    "ruff-check": "ruff check",
    "ruff-format": "ruff format",
    "isort": "isort",
    "black": "black",
    "black-jupyter": "black",
}
_TAGS = {".py": {"file", "text", "python"}, ".pyi": {"file", "text", "pyi"}}
_VERSION = r"(?<![\w.])v?(\d+\.\d+(?:\.\d+)?)"


def hook_runs(snapshot: Snapshot) -> list[Run]:
    if CONFIG not in snapshot.entries or not re.search("ruff|isort|black", snapshot.text(CONFIG)):
        return []
    top = table(read_yaml(snapshot, CONFIG))
    runs = []
    for repo, hook, line in _hooks(snapshot):
        published = repo.get("repo") != "local"
        default_entry = _ENTRIES.get(str(hook.get("id")), "") if published else ""
        entry = _words(str(hook.get("entry", default_entry)))
        started = invocation([*entry, *strings(hook.get("args"))])
        if started is None or _is_opt_in(snapshot, hook.get("stages", top.get("default_stages"))):
            continue
        command, args, version = started
        added = " ".join(strings(hook.get("additional_dependencies")))
        if pinned := re.search(rf"(?<![\w-]){command.split()[0]} ?== ?{_VERSION}", added):
            version = pinned[1]
        elif published:
            version = _revision(snapshot, str(repo.get("rev", "")))
        run = Run(
            command=command,
            args=args,
            source=CONFIG,
            line=line,
            version=version,
            suffixes=_suffixes(hook),
            include=tuple(str(each["files"]) for each in (top, hook) if each.get("files")),
            exclude=tuple(str(each["exclude"]) for each in (top, hook) if each.get("exclude")),
            names_paths=hook.get("pass_filenames") is False,
        )
        runs.append(run)
    return runs


def has_black_hook(snapshot: Snapshot) -> bool:
    return any(run.command == "black" for run in snapshot.derive(hook_runs))


def _hooks(snapshot: Snapshot) -> Iterator[tuple[dict[str, Any], dict[str, Any], int]]:
    for document in yaml_documents(snapshot, CONFIG)[:1]:
        for repo in yaml_elements(yaml_child(document, "repos")):
            values = table(yaml_value(repo))
            for hook in yaml_elements(yaml_child(repo, "hooks")):
                yield values, table(yaml_value(hook)), yaml_line(hook)


def _words(entry: str) -> list[str]:
    try:
        words = shlex.split(entry)  # as pre-commit does
        if words[1:2] == ["-c"] and words[2:]:
            from reviewbot.lang.shell.written import written_commands  # which few hooks need

            return next((each.words for each in written_commands(CONFIG, words[2], {})), [])
    except (ValueError, Unreadable):
        return []
    return words


def _revision(snapshot: Snapshot, rev: str) -> str | None:
    """`pre-commit autoupdate --freeze` writes a commit, and keeps the tag in a comment."""
    found = re.search(_VERSION, rev) or re.search(
        rf"{re.escape(rev)}['\"]?[ \t]*#[^\n\d]*?{_VERSION}", snapshot.text(CONFIG)
    )
    return found[1] if found else None


def _is_opt_in(snapshot: Snapshot, stages: object) -> bool:
    """A manual hook binds nobody, unless a workflow runs that stage."""
    return strings(stages) == ["manual"] and not any(
        re.search(r"--hook-stage[ =]manual", snapshot.text(path))
        for path in snapshot.files(".yml", ".yaml")
        if path.startswith(".github/workflows/")
    )


def _suffixes(hook: dict[str, Any]) -> tuple[str, ...]:
    every, some, none = (set(strings(hook.get(k))) for k in ("types", "types_or", "exclude_types"))
    return tuple(
        suffix
        for suffix, tags in _TAGS.items()
        if every <= tags and (not some or some & tags) and not none & tags
    )
