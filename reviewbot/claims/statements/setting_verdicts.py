"""Judge a stated setting against the resolved configs of a change."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

from reviewbot.claims.statements.settings import SettingStatement
from reviewbot.errors import Unreadable
from reviewbot.lang.data.recipes import YAML_SUFFIXES
from reviewbot.lang.data.recipes.config import load_config
from reviewbot.lang.data.recipes.family import descendants, stem
from reviewbot.lang.data.recipes.setting import UNKNOWN, Setting, scalar
from reviewbot.model import Claim, Place
from reviewbot.prose import code, count, listing
from reviewbot.repo.change import Change
from reviewbot.repo.search import search

_PROSE = (".md", ".rst")


class Held(NamedTuple):
    """What one config has for one key."""

    config: str
    key: str
    old: Setting | None
    new: Setting

    @property
    def is_moved(self) -> bool:
        """A config that pins its old value against its parent's new one has not moved."""
        return self.old is None or self.old.shown != self.new.shown


class Configs:
    """The configs that a change edits, and their heirs, each read when first needed."""

    def __init__(self, change: Change) -> None:
        self.change = change
        self.paths = [file.new_file for file in change.changed(*YAML_SUFFIXES) if file.new_file]
        self.unreadable: list[Unreadable] = []

    @cached_property
    def edited(self) -> dict[str, list[Held]]:
        return self._by_last_name(self.paths)

    @cached_property
    def heirs(self) -> dict[str, list[Held]]:
        found = descendants(self.change.head, self.paths)
        self.unreadable += found.unreadable
        return self._by_last_name(path for path in found.paths if path not in self.paths)

    def _by_last_name(self, paths: Iterable[str]) -> dict[str, list[Held]]:
        index: dict[str, list[Held]] = {}
        for path in paths:
            try:
                was = self.change.base_path(path)
                olds = load_config(self.change.base, was).settings() if was else {}
                news = load_config(self.change.head, path).settings()
            except Unreadable as error:
                self.unreadable.append(error)
                continue
            for key, new in news.items():
                index.setdefault(_names(key)[-1], []).append(Held(path, key, olds.get(key), new))
        return index


def judge_setting(statement: SettingStatement, configs: Configs) -> Claim | None:
    """None where it turns out to be no statement about a config."""
    claim = partial(
        Claim, kind="setting", text=statement.text, line=statement.line, stated=statement.stated
    )
    key, wanted = code(statement.key), _value(statement.value)
    held = _holding(statement, configs.edited)
    if configs.paths and not any(each.is_moved and _is(each.new, wanted) for each in held):
        held += [each for each in _holding(statement, configs.heirs) if each.is_moved]
    if not held:
        if statement.is_switch or "." not in statement.key or not statement.key.islower():
            return None
        unread = "".join(f" {code(e.path)}: {e.reason}." for e in configs.unreadable[:1])
        return claim(verdict="unverified", reason=f"No config that it edits has {key}.{unread}")

    words = set(re.findall(r"[\w.-]*\w", statement.text))
    named = [each for each in held if words & _spellings(each.config)]
    held = named or held
    moved = [each for each in held if each.is_moved]
    agreeing = [each for each in moved or held if _is(each.new, wanted)]
    shown = agreeing or moved or held
    place = Place(path=shown[0].new.path, line=shown[0].new.line, commit=configs.change.head.commit)
    claim = partial(claim, place=place)
    values = list(dict.fromkeys(each.new.shown for each in shown))
    reason = f"At head, {key} is {listing(list(map(code, values)))} in {_configs(shown)}."
    if not moved:
        reason += " The change leaves it as it was."

    if agreeing:
        olds = [each.old for each in agreeing if each.old]
        if statement.old is None or not olds or any(_is(o, _value(statement.old)) for o in olds):
            return claim(verdict="verified", reason=reason)
        were = list(dict.fromkeys(each.shown for each in olds))
        reason += f" At base it was {listing(list(map(code, were)))}."
        if statement.is_definite and all(_is_alike(o, _value(statement.old)) for o in olds):
            return claim(verdict="refuted", reason=reason, stated=statement.old, correct=were[0])
        return claim(verdict="unverified", reason=reason)
    if (statement.is_imperative or statement.is_switch) and _is_new_option(moved, configs.change):
        return None  # it tells users how to leave the default
    if doubt := _doubt(statement, held, configs, is_named=bool(named)):
        return claim(verdict="unverified", reason=f"{reason} {doubt}")
    correct = " or ".join(values[:3])
    if statement.is_switch:
        correct = f"{shown[0].key}: {correct}"
    return claim(verdict="refuted", reason=reason, correct=correct)


def _doubt(
    statement: SettingStatement, held: Sequence[Held], configs: Configs, *, is_named: bool
) -> str | None:
    change, wanted = configs.change, _value(statement.value)
    moved = [each for each in held if each.is_moved]
    if not statement.is_definite or not all(_is_alike(e.new, wanted) for e in moved or held):
        return "The statement may mean something else."
    if len({each.key for each in moved or held}) > 1:
        return "Several keys have that name."
    if configs.unreadable:
        return f"{code(configs.unreadable[0].path)} could not be read."
    if any(_is(each.new, wanted) for each in held) and all(each.old is None for each in moved):
        return "Another edited config has the stated value."
    if is_named:
        return None
    if not moved and not all(file.path.endswith(YAML_SUFFIXES + _PROSE) for file in change.files):
        return "It may be set in code."
    name = _names(statement.key)[-1]
    hits = search(change.head, {name, name.replace("_", "-"), name.upper()}, words=False)
    value = re.compile(rf"(?<![\w.]){re.escape(statement.value)}(?![\w.])", re.I)
    for paths in hits.by_term.values():
        for path, lines in paths.items():
            if (file := change.by_new_path.get(path)) and not path.endswith(_PROSE):
                added = change.added_lines(file).intersection(lines) - {
                    each.new.line for each in held if each.new.path == path
                }
                if any(value.search(change.head.lines(path)[line - 1]) for line in added):
                    return f"It may be set in {code(path)}."
    return None


def _is_new_option(moved: Sequence[Held], change: Change) -> bool:
    if not moved or any(each.old for each in moved):
        return False
    return not search(change.base, [moved[0].key.rpartition(".")[2]]).paths


def _holding(statement: SettingStatement, index: dict[str, list[Held]]) -> list[Held]:
    """A key may be given by its last parts, and a switch by its section."""
    names = _names(statement.key)
    endings = [names, *([*names, last] for last in ("enabled", "enable") if statement.is_switch)]
    found = [
        each
        for ending in endings
        for each in index.get(ending[-1], ())
        if _names(each.key)[-len(ending) :] == ending
    ]
    return [each for each in found if "." in each.key and _names(each.key) == names] or found


def _names(key: str) -> list[str]:
    return [name.lstrip("-").replace("-", "_").lower() for name in key.split(".")]


def _spellings(path: str) -> set[str]:
    """A plain stem such as "sft" is too likely to be a word of the sentence."""
    return {posixpath.basename(path), *([stem(path)] if re.search(r"[-_]", stem(path)) else [])}


def _configs(held: Sequence[Held]) -> str:
    paths = list(dict.fromkeys(each.config for each in held))
    names = listing([code(posixpath.basename(path)) for path in paths], limit=2)
    return names if len(paths) <= 2 else f"{count(len(paths), 'config')}: {names}"


def _value(written: str) -> Any:
    if written.startswith("["):
        return [scalar(item.strip()) for item in written[1:-1].split(",") if item.strip()]
    if re.fullmatch(r"\d{1,3}([,_]\d{3})+", written):
        return scalar(re.sub("[,_]", "", written))
    return None if written.lower() == "none" else scalar(written)


def _is(setting: Setting, value: Any) -> bool:
    """YAML's `"1"`, `1` and `true` all fit a stated 1."""
    found = _value(setting.value) if isinstance(setting.value, str) else setting.value
    if isinstance(found, str) and isinstance(value, str):
        return found.lower() == value.lower()
    return bool(found == value)


def _is_alike(setting: Setting, value: Any) -> bool:
    """Whether a difference shows that the statement is wrong, and not just put another way."""
    kinds = {type(setting.value), type(value)}
    if setting.value is UNKNOWN or kinds == {bool, type(None)}:
        return False
    if kinds == {str}:  # a path or a model may be given by a part of its name
        return value.lower() not in setting.value.lower()
    return len(kinds - {type(None)}) == 1 or kinds == {int, float}
