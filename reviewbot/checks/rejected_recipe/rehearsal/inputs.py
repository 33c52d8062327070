"""The config and the parsed arguments that a program gets from a command."""

import ast
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from reviewbot.checks.rejected_recipe.rehearsal.values import CONFIG_FILE, Bag, Input, Items, Known
from reviewbot.lang.commands.entry import Entry
from reviewbot.lang.commands.loose import flag_of
from reviewbot.lang.commands.parsers.model import Flag, Parser
from reviewbot.lang.commands.parsers.values import UNSURE
from reviewbot.lang.commands.runs import Run, ends_openly
from reviewbot.lang.data.recipes.setting import UNKNOWN, show
from reviewbot.lang.data.recipes.tree import Key, Node, Section
from reviewbot.lang.python.arguments import arguments
from reviewbot.lang.python.module import Module, last_name, per_module, read_module, string_value
from reviewbot.lang.shell.text import UNKNOWN as GAP
from reviewbot.lang.shell.text import Site, Text, cut
from reviewbot.repo.snapshot import Snapshot

_TYPES = {"int": int, "float": float, "str": str}
_MANY_WORDS = re.compile(r"(?i)args|flags|opt|@|\*")


class _Spec(NamedTuple):
    """How a flag gets its value."""

    default: object  # plain data, or UNSURE
    convert: type | None = None  # for the word after it
    switches_to: bool | None = None


def config_of(run: Run, *, only_overrides: bool = False) -> Bag:
    config = run.launch.config
    written = {each.site for each in run.entry.arguments}
    # A script's default may be there only for the environment to replace.
    guessed = {word.site for word in run.entry.arguments if word.is_assumed}
    is_assumed = not run.is_sure or (not run.loading.is_strict and not is_complete(run.entry))

    def value(node: Node, loaded: Node | None, key: Key) -> object:
        site = Site(node.path, node.line)
        origin = Input(".".join(key), None, site, False, is_assumed and site not in written)
        if isinstance(node, Section):
            before = loaded.items if isinstance(loaded, Section) else {}
            items = {
                name: value(each, before.get(name), (*key, name))
                for name, each in node.items.items()
                if not (only_overrides and each is before.get(name))
            }
            is_whole = only_overrides or (run.loading.is_strict and not node.is_open)
            origin = origin._replace(is_assumed=is_assumed)
            return Bag(items, is_whole, origin=origin, is_live=True)
        found = config.get(origin.name) if "${" in str(node.value) else node
        if not found or found.value in (UNKNOWN, "???"):
            return UNSURE
        sources = [site, *(Site(each.path, each.line) for _, each in found.inputs)]
        names = frozenset(name.rpartition(".")[2] for name, _ in found.inputs)
        origin = origin._replace(computed_from=names)
        return known(found.value, origin) if guessed.isdisjoint(sources) else UNSURE

    root = value(config.root, run.launch.loaded.root, ())
    assert isinstance(root, Bag)
    return root


def known(value: Any, origin: Input) -> object:
    """Plain data, as one input."""
    if value is UNSURE:
        return UNSURE
    inputs = frozenset([origin._replace(shown=None if value is None else show(value))])
    if isinstance(value, list | tuple):
        are_plain = all(isinstance(each, str | int | float | None) for each in value)
        return Items([Known(each, inputs) for each in value] if are_plain else None, inputs)
    return Known(value, inputs) if isinstance(value, str | int | float | None) else UNSURE


def literal(node: ast.expr | None) -> object:
    with suppress(ValueError, TypeError):
        value = None if node is None else ast.literal_eval(node)
        parts = value if isinstance(value, list | tuple) else [value]
        if all(isinstance(each, str | int | float | None) for each in parts):
            return value
    return UNSURE


def is_complete(entry: Entry) -> bool:
    """Whether no unknown word could be a further flag. A last `"$@"` is taken to be empty."""
    words = entry.arguments[: -1 if ends_openly(entry.arguments) else None]
    return entry.is_sure and not any(
        word.startswith(GAP)
        and (not (at and flag_of(words[at - 1])) or any(map(_MANY_WORDS.search, word.unknowns)))
        for at, word in enumerate(words)
    )


def namespace_of(snapshot: Snapshot, entry: Entry, parser: Parser, config: Sequence[str]) -> Bag:
    """`config` has the flags that name the recipe's config."""
    items: dict[str, object] = {}
    reset = snapshot.derive(_reset, parser, entry.path)
    is_assumed = not is_complete(entry) or parser.is_altered or "**" in reset
    for dest, (flag, default) in snapshot.derive(_defaults, parser).items():
        name = next((each for each in flag.names if each.startswith("--")), flag.names[0])
        origin = Input(name, None, flag.site, True, is_assumed)
        items[dest] = UNSURE if dest in reset else known(default, origin)
    for at, word in enumerate(entry.arguments):
        flags = parser.matches(flag_of(word) or "=")
        for flag in flags:
            is_plain = len(flags) == 1 and word.is_sure
            passed = _passed(snapshot, flag, entry.arguments[at : at + 2]) if is_plain else UNSURE
            items[flag.dest or ""] = passed
    items |= {flag.dest: CONFIG_FILE for name in config for flag in parser.named(name) if flag.dest}
    items |= {name: CONFIG_FILE for name in config if name.isidentifier()}  # a positional
    return Bag(items, is_live=True, is_parsed=True)


def _passed(snapshot: Snapshot, flag: Flag, words: Sequence[Text]) -> object:
    spec, name = _spec(snapshot, flag), flag_of(words[0]) or ""
    if spec.switches_to is not None:
        # In a mapping of flags, `false` may mean that the flag is left out.
        line = "".join(snapshot.lines(words[0].site.path)[words[0].site.line - 1 :][:1])
        is_negated = name.startswith("--no-") and f"--{name[5:]}" in flag.names
        origin = Input(name, None, words[0].site)
        is_unclear = re.search(rf"(?i){re.escape(name)}\W+false", line)
        return UNSURE if is_unclear else known(spec.switches_to != is_negated, origin)
    word = cut(words[0], len(name) + 1) if "=" in words[0] else words[-1]
    if spec.convert and not (GAP in word or word.is_assumed or flag_of(word)):
        with suppress(ValueError):
            return known(spec.convert(word), Input(name, None, word.site_at(-1)))
    return UNSURE


def _reset(snapshot: Snapshot, parser: Parser, entry: str) -> set[str]:
    """The words that the parser's files pass to `set_defaults`."""
    texts = map(snapshot.text, {entry, *(flag.site.path for flag in parser.flags)})
    passed = (each for text in texts for each in re.findall(r"set_defaults\(([^)]*)", text))
    return set(re.findall(r"\w+|\*\*", " ".join(passed)))


def _defaults(snapshot: Snapshot, parser: Parser) -> dict[str, tuple[Flag, object]]:
    by_dest = defaultdict(list)
    for flag in parser.flags:
        if flag.dest and flag.names:
            by_dest[flag.dest].append((flag, _spec(snapshot, flag).default))
    return {
        dest: found[0]
        for dest, found in by_dest.items()
        if all(default == found[0][1] for _, default in found)
    }


def _spec(snapshot: Snapshot, flag: Flag) -> _Spec:
    specs = _specs(read_module(snapshot, flag.site.path))
    return specs.get((flag.site.line, flag.is_guessed), _Spec(UNSURE))


@per_module
def _specs(module: Module) -> dict[tuple[int, bool], _Spec]:
    """By the line of a call or of a field, and whether it is a field."""
    calls = {(each.node.lineno, False): _of_call(each.node) for each in arguments(module)}
    return calls | {(each.lineno, True): _of_field(each) for each in module.nodes(ast.AnnAssign)}


def _of_call(call: ast.Call) -> _Spec:
    given = {each.arg: each.value for each in call.keywords}
    action = given.get("action")
    kind = string_value(action) or last_name(action) or "?" if action else "store"
    default = UNSURE if None in given else literal(given.get("default"))
    if kind in ("store_true", "store_false"):
        is_on = kind == "store_true"
        return _Spec(default if {"default", None} & given.keys() else not is_on, None, is_on)
    if kind == "BooleanOptionalAction":
        return _Spec(default, None, True)
    convert = _TYPES.get(last_name(given["type"])) if "type" in given else str
    if isinstance(default, str) and convert is not str:  # argparse converts such a default too
        default = UNSURE
    is_single = kind == "store" and not {"nargs", None} & given.keys()
    return _Spec(default, convert if is_single else None)


def _of_field(field: ast.AnnAssign) -> _Spec:
    """Whatever makes flags from fields may give a switch any name, and a flag another default."""
    names = {each.id for each in ast.walk(field.annotation) if isinstance(each, ast.Name)}
    kind = "".join(names - {"Optional"})
    is_plain = field.value is not None and not isinstance(field.value, ast.Call)
    return _Spec(literal(field.value) if is_plain else UNSURE, _TYPES.get(kind))
