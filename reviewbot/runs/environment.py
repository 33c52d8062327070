"""The user's own Python environment, which a job runs in."""

import os
import shutil
import sys
from pathlib import Path

from reviewbot.repo.change import Change

_IN_TREE = (".venv", "venv", "env")


def python_variables(change: Change) -> dict[str, str]:
    """`PATH`, and `VIRTUAL_ENV` where that must be set."""
    folders = [each for each in os.get_exec_path() if Path(each).is_absolute()]
    # Our own interpreter serves where there is no `python`.
    folders.append(str(Path(sys.executable).parent))
    if (chosen := _environment(change)) is None:
        return {"PATH": os.pathsep.join(folders)}
    if str(chosen / "bin") not in folders[:-1]:
        folders.insert(0, str(chosen / "bin"))
    return {"PATH": os.pathsep.join(folders), "VIRTUAL_ENV": str(chosen)}


def _environment(change: Change) -> Path | None:
    """An active one comes first, and then the project's, as uv or the tree has it."""
    if active := os.environ.get("VIRTUAL_ENV"):
        return Path(active)
    on_path = Path(shutil.which("python3") or sys.executable).parent.parent
    is_chosen = (on_path / "pyvenv.cfg").exists() and on_path != Path(sys.prefix)
    if is_chosen or os.environ.get("CONDA_DEFAULT_ENV", "base") != "base":
        return None
    root = change.repository.work_tree
    for name in filter(None, (os.environ.get("UV_PROJECT_ENVIRONMENT"), *_IN_TREE)):
        folder = (root or Path("/")) / name
        is_found = (root or Path(name).is_absolute()) and (folder / "pyvenv.cfg").is_file()
        if is_found and not _is_committed(change, name):
            return folder
    return None


def _is_committed(change: Change, name: str) -> bool:
    """Then a change could choose what the sandbox shows, since that follows the environment."""
    checked_out = change.repository.git.text("ls-files", "--", f":(literal){name}", ok=(0, 128))
    return bool(checked_out) or any(side.exists(name) for side in (change.base, *change.committed))
