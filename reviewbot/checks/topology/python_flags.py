"""The flags that Python code builds up in strings, and the keywords of its calls."""

import ast
from collections.abc import Iterator, Sequence

from reviewbot.checks.topology.flags import Invocation, read_flags
from reviewbot.lang.commands.python_flow import Arguments, Flow
from reviewbot.lang.commands.python_values import Constant, plain, text_of
from reviewbot.lang.data.recipes.setting import UNKNOWN, Setting
from reviewbot.lang.python.bindings import spelling
from reviewbot.lang.python.module import Module, dotted_name, read_module
from reviewbot.repo.snapshot import Snapshot


def command_lines(
    snapshot: Snapshot, path: str, calls: Sequence[str], harmless: Sequence[str]
) -> Iterator[Invocation]:
    """The flags in the arguments of each call. Expressions that are `harmless` hold none."""
    for name, call, arguments in _calls(snapshot, path, calls):
        texts = [text for text in map(text_of, arguments.values()) if "--" in text]
        yield read_flags(name, call.lineno, texts, harmless)


def keyword_calls(snapshot: Snapshot, path: str, calls: Sequence[str]) -> Iterator[Invocation]:
    for name, call, arguments in _calls(snapshot, path, calls):
        settings = {}
        for keyword in call.keywords:
            if keyword.arg:
                value = arguments[keyword.arg]
                line = value.site.line if isinstance(value, Constant) else keyword.lineno
                settings[keyword.arg] = Setting((plain(value) or (UNKNOWN,))[0], path, line)
        yield Invocation(name, call.lineno, settings, is_complete=len(settings) == len(arguments))


def _calls(
    snapshot: Snapshot, path: str, names: Sequence[str]
) -> Iterator[tuple[str, ast.Call, Arguments]]:
    module = read_module(snapshot, path)
    wanted = {
        call: name
        for call in module.nodes(ast.Call)
        if (name := spelling(module, call.func).rpartition(".")[2]) in names
        and not _is_expected_to_fail(module, call)
    }
    if not wanted:
        return
    flow = Flow(module, path)
    flow.read(filter(None, dict.fromkeys(map(module.enclosing_function, wanted))))
    for call, name in wanted.items():
        if call in flow.arguments:
            parent = module.parent(call)
            target = dotted_name(parent.targets[0]) if isinstance(parent, ast.Assign) else None
            label = ".".join(filter(None, [module.qualified_name(call), target or name]))
            yield label, call, flow.arguments[call]


def _is_expected_to_fail(module: Module, call: ast.Call) -> bool:
    return any(
        "raises" in ast.unparse(item).lower()
        for block in module.ancestors(call)
        if isinstance(block, ast.With)
        for item in block.items
    )
