"""The flags that `tyro.cli` makes from a dataclass, such as `--section.field`.

Markers, subcommands and unions add flags in ways that are not followed, so the parser is open.
"""

import ast
import re
from collections.abc import Iterator
from itertools import islice

from reviewbot.lang.commands.parsers.declare import fields
from reviewbot.lang.commands.parsers.model import Flag, Parser
from reviewbot.lang.commands.parsers.names import Names
from reviewbot.lang.commands.parsers.values import UNSURE, Field, Scope, options
from reviewbot.lang.python.instances import annotated
from reviewbot.lang.python.module import last_name, parameter_defaults, string_value
from reviewbot.lang.python.resolver import Source
from reviewbot.lang.shell.text import Site

_DROPS_PREFIXES = re.compile(r"OmitArgPrefixes|prefix_name")
_MAX_FIELDS = 2_000
_MAX_DEPTH = 6


def tyro_parser(names: Names, call: ast.Call, cls: object, scope: Scope) -> Parser:
    """`cls` is the value of the call's first argument."""
    classes = list(options(cls))
    if UNSURE in classes:  # as for `def __init__(self, config_cls=JobConfig)`
        pairs = (pair for f in scope.module.functions() for pair in parameter_defaults(f.args))
        name = last_name(call.args[0])
        classes += (names.evaluate(node, scope) for p, node in pairs if node and p.arg == name)
    is_flat = bool(_DROPS_PREFIXES.search(scope.module.source))
    every = (flag for each in classes for flag in _flags(names, each, "", is_flat, _MAX_DEPTH))
    flags = list(islice(every, _MAX_FIELDS))
    return Parser(Site(scope.path, call.lineno), flags, is_open=True, abbreviates=False)


def _flags(names: Names, cls: object, prefix: str, is_flat: bool, depth: int) -> Iterator[Flag]:
    for field in (each for each in fields(names, cls) if isinstance(each, Field) and depth):
        module = names.scope_of(field.flag.site.path).module
        drops = is_flat or bool(_DROPS_PREFIXES.search(module.source))
        calls = (each for each in ast.walk(field.annotation) if isinstance(each, ast.Call))
        # As `tyro.conf.arg` gives a field another name, or aliases.
        others = [text for call in calls for each in ast.walk(call) if (text := string_value(each))]
        stems = [each.lstrip("-") for each in (*field.flag.names, *others) if " " not in each]
        spelled = (f"--{start}{stem}" for start in (prefix, "")[: 1 + drops] for stem in stems)
        spellings = [way for each in spelled for way in (each.replace("_", "-"), each)]
        aliases = [each for each in others if each.startswith("--")]
        # Its result is no namespace, so it has no `dest`.
        yield field.flag._replace(names=tuple(dict.fromkeys(spellings + aliases)), dest=None)
        inner = annotated(names.resolver, Source(field.flag.site.path, module), field.annotation)
        if inner:
            for name in dict.fromkeys([field.name, *filter(str.isidentifier, others)]):
                yield from _flags(names, inner.cls, f"{prefix}{name}.", drops, depth - 1)
