"""Settings for the commands that also work outside a repository."""

from pathlib import Path

from reviewbot.config import Configuration
from reviewbot.config.files import load_settings
from reviewbot.errors import ReviewError
from reviewbot.repo.repository import Repository
from reviewbot.repo.worktree import current_snapshot


def settings_here(repo: Path | None, file: Path | None) -> tuple[Configuration, Path | None]:
    """The settings, and the working tree if there is one."""
    try:
        repository = Repository(repo or Path(), offline=True)
    except ReviewError:
        if repo:
            raise
        return load_settings(None, file), None
    with repository:
        return load_settings(current_snapshot(repository), file), repository.work_tree
