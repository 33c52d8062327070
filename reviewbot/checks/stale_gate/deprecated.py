"""New code that reads a setting which is deprecated, and which users therefore no longer give."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from reviewbot.checks.stale_gate.gates import SETTINGS, Read, comment_above, is_own_code, read_of
from reviewbot.checks.stale_gate.producers import stores
from reviewbot.checks.stale_gate.receivers import PARSED_ARGUMENTS
from reviewbot.lang.python.arguments import arguments
from reviewbot.lang.python.classes import linearize
from reviewbot.lang.python.fields import with_docstrings
from reviewbot.lang.python.instances import instance_of
from reviewbot.lang.python.mentions import WORD, words_of
from reviewbot.lang.python.module import Module, last_name, read_module, string_value
from reviewbot.lang.python.resolver import Source, Value, resolver_of
from reviewbot.model import Action
from reviewbot.prose import code
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, step

_HOMES = [f"*{word}*.py" for word in ("config", "arg", "option", "param", "setting")]
_READ = re.compile(r"""\b(\w++)(?:\.|, *["'])([a-z]\w*+)(?!\(| = )""")
_DEPRECATED = re.compile(r"(?i)((^|[.(\[:])\s*|\b(this \w+|it) (is|has been) (now )?)deprecated\b")
_IGNORED = re.compile(r"(?i)\b(ignored|no effect|unused|(no longer|not) (used|read))\b")
_REPLACED = re.compile(r"(?i)\b(in favou?r of|instead|replaced|superseded|renamed|use \S*[_-])")
_UNSET = re.compile(r"(\w*[Ff]ield\(default=)?(None|False)\b")
_KNOWING = re.compile(r"(?i)deprecat|legacy|backwards?.compat")
_NEARBY = 12  # lines between a name and what is said of it


class _Setting(NamedTuple):
    source: Source
    name: str
    node: ast.stmt | ast.expr
    owner: str | None  # its class; None for a flag
    said: str
    default: str


def faults(context: Context) -> Iterator[Fault]:
    head, written = context.head, dict[str, set[tuple[str, int]]]()
    for file in context.change.changed(".py"):
        if file.new_file and is_own_code(context, file.path):
            with context.reading():
                old = context.base.text(file.old_file) if file.old_file else ""
                for line in context.change.added_lines(file):
                    for read in _READ.finditer(head.lines(file.path)[line - 1]):
                        if words_of(read[1]) & SETTINGS and read[0] not in old:
                            written.setdefault(read[2], set()).add((file.path, line))
    hits = search(head, ["deprecated", "Deprecated", "DEPRECATED"] if written else [], _HOMES)
    for home in filter(lambda path: is_own_code(context, path), hits.paths):
        with context.reading():
            lines = [line for places in hits.by_term.values() for line in places.get(home, ())]
            near = (head.lines(home)[max(n - _NEARBY, 0) : n + 3] for n in lines)
            words = WORD.findall("\n".join(map("\n".join, near)).replace("-", "_"))
            if written.keys() & {word.lstrip("_") for word in words}:
                for setting in filter(_is_left_unset, _settings(head, home)):
                    for path, line in sorted(written.get(setting.name, ())):
                        yield from _judge(context, setting, path, line) if path != home else ()


def _settings(head: Snapshot, path: str) -> Iterator[_Setting]:
    source = Source(path, module := read_module(head, path))
    for owner in module.nodes(ast.ClassDef):
        for node, docstring in with_docstrings(owner):
            if node.value:
                below = string_value(docstring)
                beside = module.lines[node.lineno - 1].partition("#")[2]
                said = [below, comment_above(module, node), beside, *_strings(node.value)]
                text, default = ". ".join(filter(None, said)), ast.unparse(node.value)
                yield _Setting(source, last_name(node.target), node, owner.name, text, default)
    for flag in arguments(module):
        given = {each.arg: each.value for each in flag.node.keywords}
        text = " ".join(_strings(given["help"])) if "help" in given else ""
        default = ast.unparse(given.get("default", ast.Constant(None)))
        yield _Setting(source, flag.dest or "", flag.node, None, text, default)


def _strings(node: ast.expr) -> list[str]:
    return [text for text in map(string_value, ast.walk(node)) if text and " " in text]


def _is_left_unset(setting: _Setting) -> bool:
    """Whether it has no value, or none that counts, for those who follow its documentation."""
    said = setting.said
    is_unset = _IGNORED.search(said) or (_REPLACED.search(said) and _UNSET.match(setting.default))
    return bool(is_unset and _DEPRECATED.search(said)) and not any(
        each.name == setting.name and each.kind in ("attribute", "assignment")  # from its successor
        for each in stores(setting.source.module)
    )


def _reads(snapshot: Snapshot, path: str, name: str) -> Iterator[tuple[Source, Read]]:
    module = read_module(snapshot, path)
    reads = (read_of(module, node) for node in module.nodes(ast.Attribute, ast.Call))
    return ((Source(path, module), each) for each in reads if each and each.name == name)


def _is_of(snapshot: Snapshot, setting: _Setting, source: Source, read: Read) -> bool:
    if setting.owner is None:
        return bool(words_of(last_name(read.receiver)) & PARSED_ARGUMENTS)
    found = instance_of(resolver := resolver_of(snapshot), source, read.receiver)
    family = linearize(resolver, found.cls) if found else []
    return any(isinstance(each, Value) and each.name == setting.owner for each in family)


def _is_knowing(module: Module, setting: _Setting, read: Read) -> bool:
    """Whether the code around it speaks of the deprecation, or reads the successor too."""
    text = module.segment(module.enclosing_function(read.node) or read.node)
    named = {word.lstrip("_") for word in WORD.findall(setting.said.replace("-", "_"))}
    successors = {word for word in named - {setting.name} if "_" in word} & set(WORD.findall(text))
    holders = set(re.findall(rf"(\w+)\.{setting.name}\b", text))
    return bool(successors or len(holders) > 1 or _KNOWING.search(text))


def _judge(context: Context, setting: _Setting, path: str, line: int) -> Iterator[Fault]:
    base, head, (home, _) = context.base, context.head, setting.source
    for source, read in _reads(head, path, setting.name):
        if read.node.end_lineno != line or not _is_of(head, setting, source, read):
            continue
        # Where other code read it before, it still works, or this read was only moved.
        old = search(base, [setting.name], ["*.py", f":!{context.change.base_path(home) or home}"])
        paths = (each for each in old.paths if is_own_code(context, each))
        earlier = (found for each in paths for found in _reads(base, each, setting.name))
        if _is_knowing(source.module, setting, read) or any(
            last_name(other.receiver) == last_name(read.receiver)
            or _is_of(base, setting, at, other)
            for at, other in earlier
        ):
            return
        name = code(".".join(filter(None, [setting.owner, setting.name])))
        said = code(setting.said.rstrip("."), 300)
        told = f"It defaults to {code(setting.default)}, and says {said}."
        summary = f"This PR reads {name}, which is deprecated and ignored elsewhere."
        effect = "For a user who sets what replaces it, this read sees only the default."
        yield Fault(
            path=path,
            line=line,
            symbol=setting.name,
            summary=summary,
            origin="introduced",
            evidence=[step(told, head, home, setting.node), step(effect, head, path, read.node)],
            actions=[Action(text=f"Read what replaces {name} instead.")],
            group=summary,
        )
