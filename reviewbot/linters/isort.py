"""Run isort on a skeleton. A stand-in is brought as near to the pinned version as it can come."""

import posixpath
import warnings
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from io import StringIO
from pathlib import Path

from reviewbot.errors import Unreadable
from reviewbot.linters.isort_settings import IsortSettings, inert_settings, settings_for
from reviewbot.linters.runs import Run
from reviewbot.linters.skeleton import Skeleton, skeleton_of, toml_lines
from reviewbot.linters.tools import batches, execute
from reviewbot.linters.versions import Tool
from reviewbot.prose import code
from reviewbot.repo.snapshot import Snapshot

# What isort 5's profiles said, where they have changed since.
_PROFILES_IN_5: dict[str, dict[str, object]] = {
    "black": {"split_on_trailing_comma": False},
    "google": {"line_length": 79, "single_line_exclusions": ["typing"]},
    "plone": {"lines_after_imports": 2},
    "wemake": {"line_length": 79},
}


def skeleton_for(snapshot: Snapshot) -> Skeleton:
    return snapshot.derive(skeleton_of, False)


def ignores_whitespace(snapshot: Snapshot, run: Run, path: str) -> bool:
    setting = settings_for(snapshot, run, path).values.get("ignore_whitespace")
    return str(setting).lower() in ("true", "t", "yes", "y", "on", "1")


def sort_files(snapshot: Snapshot, run: Run, tool: Tool, paths: Sequence[str]) -> dict[str, str]:
    """The sorted text of files that are in the skeleton."""
    if tool.stands_in_before(5, 0, 0):
        reason = f"it pins isort {tool.pin}, which places imports by what is installed"
        raise Unreadable(run.source, reason, "Move to isort 5 or later.")
    skeleton = skeleton_for(snapshot)
    by_source = defaultdict(list)
    for path in paths:
        by_source[settings_for(snapshot, run, path).source].append(path)
    texts = {}
    for files in by_source.values():
        settings = settings_for(snapshot, run, files[0])
        values = inert_settings(snapshot, settings)
        if tool.stands_in_before(6, 0, 0):
            values = _PROFILES_IN_5.get(values.get("profile", ""), {}) | values
        default_roots = settings.folder, posixpath.join(settings.folder, "src")
        for path in files:
            skeleton.add_imports(path, None if "src_paths" in values else default_roots)
        # An empty table would count as no settings, and make the working folder the source root.
        lines = ["[tool.isort]", *toml_lines(values | {"quiet": True})]
        name = posixpath.join(settings.folder, ".reviewbot-isort.toml")
        config = skeleton.write(name, "\n".join(lines))
        sort = _in_subprocess if tool.command else _in_process
        texts.update(sort(skeleton, tool, settings, config, files))
    return texts


def _in_process(
    skeleton: Skeleton, tool: Tool, settings: IsortSettings, config: Path, paths: Sequence[str]
) -> dict[str, str]:
    import isort
    from isort.exceptions import FileSkipped

    texts = {path: skeleton.snapshot.text(path) for path in paths}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            loaded = isort.Config(settings_file=str(config))
            for path, text in texts.items():
                output = StringIO()
                # Its output can differ where its verdict is that nothing needs to change.
                with suppress(FileSkipped):
                    if isort.stream(StringIO(text), output, path.rpartition(".")[2], loaded):
                        texts[path] = output.getvalue()
    except MemoryError:
        raise
    except Exception as error:  # a bad value surfaces as whatever it happens to break
        raise _failure(skeleton, tool, settings, str(error)) from None
    return texts


def _in_subprocess(
    skeleton: Skeleton, tool: Tool, settings: IsortSettings, config: Path, paths: Sequence[str]
) -> dict[str, str]:
    try:
        for batch in batches(paths):
            files = (str(skeleton.locate(path)) for path in batch)
            done = execute([*tool.command, f"--settings-path={config}", *files], skeleton.root)
            if done.returncode:
                raise _failure(skeleton, tool, settings, done.stderr.strip().rpartition("\n")[2])
    finally:
        texts = {path: skeleton.take_rewritten(path) for path in paths}
    return texts


def _failure(skeleton: Skeleton, tool: Tool, settings: IsortSettings, said: str) -> Unreadable:
    cause = code(said.replace(f"{skeleton.root}/", ""))
    remedy = None if tool.is_pinned else tool.remedy
    return Unreadable(settings.source, f"{tool} failed with these settings: {cause}", remedy)
