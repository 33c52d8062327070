"""What code can tell the model of a part, so that it spends no turn on asking."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from packaging.utils import canonicalize_name

from reviewbot.ai.parts import Part
from reviewbot.ai.trees import Trees, precedence
from reviewbot.errors import Unreadable
from reviewbot.lang.credentials import MASK
from reviewbot.lang.data.floors import floor_for
from reviewbot.lang.data.recipes.config import load_config
from reviewbot.lang.layout import is_test_code
from reviewbot.repo.search import search
from reviewbot.rule import Context
from reviewbot.runs.exercised import changed_statements

_FUNCTIONS, _USES, _SETTINGS = 40, 8, 40
_TOO_COMMON = 60  # lines. Such a name, as `forward`, is mostly that of other functions.


def callers(context: Context, trees: Trees, part: Part) -> Iterator[str]:
    """By name, so some may be namesakes."""
    changed = context.review.once(changed_statements)
    homes: dict[str, set[str]] = defaultdict(set)
    for path in part.diffs.keys() & changed.keys():
        for each in changed[path]:
            *owners, name = each.function.split(".")
            homes[owners[-1] if name == "__init__" and owners else name].add(path)
    names = sorted(name for name in homes if name and not name.startswith("__"))
    hits = search(context.head, names, ["*.py"])
    told = (list(_uses(context, trees, name, hits.of(name))) for name in names)
    for rows in [each for each in told if each][:_FUNCTIONS]:
        yield from rows


def _uses(context: Context, trees: Trees, name: str, hits: dict[str, list[int]]) -> Iterator[str]:
    """Those outside the diff and the tests."""
    places = [(path, line) for path in sorted(hits, key=precedence) for line in hits[path]]
    if len(places) > _TOO_COMMON:
        return
    rows, call = [], re.compile(rf"\b{re.escape(name)}(?:\.remote|\.apply)?\(|^class ")
    for path, line in places:
        file = context.change.by_new_path.get(path)
        with suppress(Unreadable):
            text = trees.lines_of(path, "head")[line - 1].strip()
            is_shown = file and line in context.change.added_lines(file)
            if call.search(text) and not (is_shown or is_test_code(path)):
                rows.append(f"  {path}:{line}\t{text[:160]}")
    if rows:
        yield from (name, *rows[:_USES], *[f"  and {len(rows) - _USES} more"] * (len(rows) > _USES))


def resolved_configs(context: Context, trees: Trees, part: Part) -> Iterator[str]:
    """For a changed config that inherits, the values that it gets beside those that it sets."""
    for path in (each for each in part.diffs if each.endswith((".yaml", ".yml"))):
        with suppress(Unreadable):
            config, file = load_config(context.head, path), context.change.by_new_path.get(path)
            if file is None or any(map(trees.is_withheld, config.files)):
                continue
            # Out of its line a credential has no shape, so such a config is left to the tool.
            if any(MASK in line for name in config.files for line in trees.lines_of(name, "head")):
                continue
            settings, added = config.settings(), context.change.added_lines(file)
            own = (
                key for key, each in settings.items() if each.path == path and each.line in added
            )
            sections = {key.rpartition(".")[0] for key in own}
            rows = [
                f"  {key}: {each.shown[:80]}\t({each.path}:{each.line})"
                for key, each in settings.items()
                if each.path != path and key.rpartition(".")[0] in sections
            ]
            yield from (path, *rows[:_SETTINGS]) if rows else ()


def installed(context: Context, trees: Trees, part: Part) -> list[str]:
    """Each package. Those that the repository asks for come first, since the list may be cut."""
    versions = trees.packages.versions if trees.packages else {}
    pinned, others = [], []
    for name, version in sorted(versions.items()):
        pin = None
        with suppress(Unreadable):
            pin = floor_for(context.head, next(iter(part.diffs)), canonicalize_name(name))
        if pin and not trees.is_withheld(pin.path):
            pinned.append(f"{name} {version}; the repository asks for {pin.text}")
        else:
            others.append(f"{name} {version}")
    return pinned + others
