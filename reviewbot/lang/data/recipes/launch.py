"""The config that a command line gives an entry point, and the overrides that are refused."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.lang.data.recipes.compose import compose
from reviewbot.lang.data.recipes.config import Config, load_config
from reviewbot.lang.data.recipes.entry import Loading
from reviewbot.lang.data.recipes.overrides import GAP, Override, Refusal, Word, parse_override
from reviewbot.lang.data.recipes.schema import section_of
from reviewbot.lang.data.recipes.sources import SEARCH_PATH, Sources, search_path_of
from reviewbot.lang.data.recipes.struct import apply_overrides
from reviewbot.lang.data.recipes.tree import Section, merge, read_document
from reviewbot.lang.locations import homes, resolve
from reviewbot.lang.python.resolver import Resolver
from reviewbot.prose import code

_FOLDER = ("--config-path", "-cp")
_NAME = ("--config-name", "-cn")
_MORE = ("--config-dir", "-cd")
HYDRAS_FLAGS = (*_FOLDER, *_NAME, *_MORE)


class NoSuchConfig(Unreadable):
    """Hydra's whole search path is in the repository, and has no primary config of that name."""

    def __init__(self, path: str, name: str, word: Word | None, choices: tuple[str, ...]) -> None:
        super().__init__(path, f"its config {code(name)} is not in the repository")
        self.name = name
        self.word = word  # that gives the name, unless it is the program's default
        self.choices = choices


class Launch(NamedTuple):
    config: Config  # with every override applied
    # What struct mode refuses. The run stops there only if `Loading.is_strict`.
    refusals: list[Refusal]
    # The words that hold a `GAP` and may be anything, such as an unknown `"$@"`. One of them could
    # add a key for a later override, choose a group, or name another config.
    unread: list[Word]
    loaded: Config  # with its groups chosen, and no other override


def configure(
    resolver: Resolver, loading: Loading, words: Sequence[Word], directory: str | None = None
) -> Launch:
    """The words are those after the entry point's name, with `GAP` for what is not known in them.

    `directory` is where the command runs, from the root. If it is not known, a relative `--config`
    is looked for from the folders above the file that holds the command.

    Raises `Unreadable`, with the cause, where the config cannot be told or cannot be loaded.
    """
    flags = HYDRAS_FLAGS if loading.is_hydra else loading.flags
    named, rest = _split(words, flags)
    parsed = [(word, parse_override(word)) for word in rest]
    overrides = [override for _, override in parsed if override]
    unread = [w for w, override in parsed if not override and GAP in w.text and w.text[0] != "-"]
    refusals: list[Refusal] = []
    if loading.is_hydra:
        config, overrides, refusals = _composed(resolver, loading, named, overrides)
    elif loading.schema:
        config = Config(section_of(resolver, loading.schema), ())
    else:
        config = load_config(resolver.tree.snapshot, _file(resolver, loading, named, directory))
    overridden, refused = apply_overrides(config, overrides)
    return Launch(overridden, refusals + refused, unread, config)


def _split(words: Sequence[Word], flags: Collection[str]) -> tuple[dict[str, Word], list[Word]]:
    """The value of each of these flags, and the other words."""
    named, rest, pending = {}, [], iter(words)
    for word in pending:
        flag, equals, value = word.text.partition("=")
        if flag not in flags:
            rest.append(word)
        else:
            named[flag] = word._replace(text=value) if equals else next(pending, word)
    return named, rest


def _given(named: dict[str, Word], flags: Collection[str]) -> Word | None:
    word = next((named[flag] for flag in flags if flag in named), None)
    if word and GAP in word.text:
        raise Unreadable(
            word.path, f"the config that line {word.line} names is known only at run time"
        )
    return word


def _file(
    resolver: Resolver, loading: Loading, named: dict[str, Word], directory: str | None
) -> str:
    snapshot, path = resolver.tree.snapshot, loading.default
    if word := _given(named, loading.flags):
        starts = homes(snapshot, word.path, word.text) if directory is None else [directory]
        path = resolve(next(iter(starts), ""), word.text)
    if path is None:
        raise Unreadable(loading.path, "its default config is not known")
    if path not in snapshot.entries:
        reason = f"its config {code(path)} is not in the repository"
        raise Unreadable(word.path if word else loading.path, reason)
    return path


def _composed(
    resolver: Resolver, loading: Loading, named: dict[str, Word], overrides: Sequence[Override]
) -> tuple[Config, list[Override], list[Refusal]]:
    """The config with its groups chosen, and the overrides that are left to apply to it."""
    snapshot, folder, name = resolver.tree.snapshot, loading.folder, loading.name
    if word := _given(named, _FOLDER):
        folder = resolve(posixpath.dirname(loading.path), word.text)
    if word := _given(named, _NAME):
        name = word.text
    sources = Sources(snapshot, () if folder is None else (folder,))
    if word := next((named[flag] for flag in _MORE if flag in named), None):
        sources = sources.extended([word.text], word.path)
    primary = name and sources.file("", name)
    own = [each for each in overrides if each.key.replace("/", ".").split(".")[0] != "hydra"]
    schema = section_of(resolver, loading.schema) if loading.schema else None
    if not primary:
        if schema and name == loading.name:
            return Config(schema, ()), own, []
        if name and sources.is_stored(name):
            return Config(Section({}, loading.path, loading.line, is_open=True), ()), own, []
        if name and sources.is_whole and folder in snapshot.folders and not schema:
            raise NoSuchConfig(loading.path, name, _given(named, _NAME), sources.options(""))
        reason = f"its config {code(name)} is not in the repository"
        raise Unreadable(loading.path, reason if name else "its default config is not known")
    if more := next((each for each in overrides if each.key == SEARCH_PATH), None):
        sources = sources.extended(more.value, more.word.path)
    else:
        sources = sources.extended(search_path_of(read_document(snapshot, primary)), primary)
    choices = [each for each in own if _is_choice(sources, each)]
    root, files, parts, refusals = compose(sources, primary, choices)
    refusals += (refusal for each in choices for refusal in _swept_in_vain(sources, each))
    if schema:
        root = merge(schema, root)
    if not sources.is_whole:  # then any word may choose a group that is out of sight
        root = merge(root, Section({}, primary, 1, is_open=True))
    return Config(root, files, parts), [each for each in own if each not in choices], refusals


def _swept_in_vain(sources: Sources, choice: Override) -> Iterator[Refusal]:
    """The options of a sweep, as in `group=a,b`, that have no file."""
    value = choice.word.text.partition("=")[2]
    if sources.is_whole and re.fullmatch(r"[\w.-]+(,[\w.-]+)+", value):
        for option in value.split(","):
            if not (
                option == "null" or sources.file(choice.key, option) or sources.is_stored(option)
            ):
                name = f"{choice.key}/{option}"
                error = f"Could not find '{name}'"
                yield Refusal(choice, "option", name, error, sources.options(choice.key))


def _is_choice(sources: Sources, override: Override) -> bool:
    if isinstance(override.value, dict) or "." in override.key.replace("../", ""):
        return False
    return sources.has_group(override.key) or sources.is_stored(override.key)
