"""Carry an edit of the settings from one version of them to another."""

from typing import Any


def with_edit(base: Any, olds: list[Any], edited: Any) -> Any:
    """Make to `base` the edit that led from any of `olds` to `edited`. None is an absent key."""
    if edited in olds:
        return base
    if isinstance(edited, dict):
        base, *olds = (each if isinstance(each, dict) else {} for each in (base, *olds))
        merged = {
            key: with_edit(base.get(key), [old.get(key) for old in olds], edited.get(key))
            for key in base | edited
        }
        return {key: value for key, value in merged.items() if value is not None}
    if isinstance(edited, list):
        base, *olds = (each if isinstance(each, list) else [] for each in (base, *olds))
        old = [item for each in olds for item in each]
        added = [item for item in edited if item not in old]
        gone = [_identity(item) for item in (*added, *old) if item in added or item not in edited]
        return [item for item in base if _identity(item) not in gone] + added
    return edited


def _identity(item: object) -> object:
    """An edited job or convention takes the place of its namesake."""
    return item.get("name", item.get("id", item)) if isinstance(item, dict) else item
