"""The commands in Python's strings and lists, and in its docstrings."""

import ast
import re
from collections.abc import Iterator

from reviewbot.lang.commands.loose import Value, leftovers, without_fields
from reviewbot.lang.commands.pages import shown
from reviewbot.lang.commands.python_flow import Flow
from reviewbot.lang.python.module import Module, dotted_name, read_module, string_value
from reviewbot.lang.shell.text import UNKNOWN, Text, from_line, join
from reviewbot.repo.snapshot import Snapshot

_SIGN = re.compile(r"""["' ]--\w|python|executable|torchrun|pytest|\w\.(?:py|sh)\b""")
_STARTS = re.compile(r"subprocess\.(run|call|check_call|check_output|Popen)|os\.system")


def python_texts(snapshot: Snapshot, path: str) -> Iterator[tuple[Text, bool]]:
    """Each with whether it is only an example."""
    if not _SIGN.search(snapshot.text(path)):
        return
    module = read_module(snapshot, path)
    flow = Flow(module, path)
    flow.read([each for each in module.functions() if _has_sign(module, each)])
    started = [
        arguments.get(0)
        for call, arguments in flow.arguments.items()
        if _STARTS.fullmatch(dotted_name(call.func) or "")
    ]
    whole = {_as_value(value) for value in started if isinstance(value, Text | list)}
    for value, text in reversed(list(leftovers(list(map(_as_value, flow.texts)), set()))):
        # Code that is handed a command may add to it.
        yield join([without_fields(text), *UNKNOWN * (value not in whole)], " "), False
    for owner in (module.tree, *module.definitions()):
        match owner.body:
            case [ast.Expr(node), *_] if _SIGN.search(string_value(node) or ""):
                # As it is written, since Python joins the lines that a backslash continues.
                written = module.segment(node).lstrip("r").strip("\"'").replace("\\\\\n", "\\\n")
                yield from ((text, True) for text in shown(from_line(written, path, node.lineno)))


def _has_sign(module: Module, node: ast.stmt) -> bool:
    return bool(_SIGN.search("\n".join(module.lines[node.lineno - 1 : node.end_lineno])))


def _as_value(value: Text | list[Text]) -> Value:
    return tuple(value) if isinstance(value, list) else value
