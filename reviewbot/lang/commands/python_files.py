"""The commands in Python's strings and lists, and in its docstrings."""

import ast
import re
from collections.abc import Iterator

from reviewbot.lang.commands.loose import Value, leftovers, without_fields
from reviewbot.lang.commands.pages import shown
from reviewbot.lang.commands.python_flow import Arguments, Flow
from reviewbot.lang.commands.python_values import words_of
from reviewbot.lang.python.module import Module, called_name, dotted_name, read_module, string_value
from reviewbot.lang.python.path_values import Paths
from reviewbot.lang.python.tree import Tree
from reviewbot.lang.shell.state import ROOT
from reviewbot.lang.shell.text import UNKNOWN, Site, Text, from_line, join, placed, quoted
from reviewbot.repo.snapshot import Snapshot

_SIGN = re.compile(r"""["' ]--\w|python|executable|torchrun|pytest|\w\.(?:py|sh)\b""")
_STARTS = re.compile(
    r"subprocess\.(run|call|check_call|check_output|Popen)|os\.system|session\.run|pytest\.main"
)


def python_texts(snapshot: Snapshot, path: str) -> Iterator[tuple[Text, bool]]:
    """Each with whether it is only an example."""
    if not _SIGN.search(snapshot.text(path)):
        return
    module = read_module(snapshot, path)
    flow = Flow(module, path)
    flow.read([each for each in module.functions() if _has_sign(module, each)])
    calls = {
        value: call for call, given in flow.arguments.items() if (value := _first(call, given))
    }
    values = [*map(_as_value, flow.texts), *(v for v, call in calls.items() if _is_start(call))]
    for value, text in reversed(list(leftovers(values, set()))):
        call = calls.get(value)
        # Code that is handed a command may add to it.
        words = [without_fields(text), *UNKNOWN * (not call or not _is_start(call))]
        yield join([*_moves(snapshot, path, call, text.site.line), *words], " "), False
    for owner in (module.tree, *module.definitions()):
        match owner.body:
            case [ast.Expr(node), *_] if _SIGN.search(string_value(node) or ""):
                # As it is written, since Python joins the lines that a backslash continues.
                written = module.segment(node).lstrip("r").strip("\"'").replace("\\\\\n", "\\\n")
                yield from ((text, True) for text in shown(from_line(written, path, node.lineno)))


def _is_start(call: ast.Call) -> bool:
    return bool(_STARTS.fullmatch(dotted_name(call.func) or ""))


def _first(call: ast.Call, arguments: Arguments) -> Value | None:
    """What would be the command, if the call starts one."""
    words = (w for at, value in arguments.items() if isinstance(at, int) for w in words_of(value))
    match dotted_name(call.func), arguments.get(0):
        case "session.run", _:  # nox's
            return tuple(words)
        case "pytest.main", list(given) if given:
            return placed("pytest", given[0].site), *given
        case _, Text() | list() as first:
            return _as_value(first)
    return None


def _moves(snapshot: Snapshot, path: str, call: ast.Call | None, line: int) -> Iterator[Text]:
    """A `cd` for each `chdir` on the way to the command, and for its `cwd=`."""
    module = read_module(snapshot, path)
    folders = [each.value for each in call.keywords if each.arg == "cwd"] if call else []
    for move in reversed(module.nodes(ast.Call)) if "chdir(" in module.source else ():
        if called_name(move) == "chdir" and move.lineno < line:
            parents = module.ancestors(move)
            block = next((each for each in parents if hasattr(each, "body")), None)
            if not isinstance(block, ast.stmt) or line <= (block.end_lineno or 0):
                folders[:0] = move.args[:1]
    for folder in folders:
        first, *others = Paths(Tree(snapshot), path, root=f"{ROOT}/").of(folder)
        words = ["cd", UNKNOWN if others else first]
        yield placed(f"{quoted(words)};", Site(path, folder.lineno))


def _has_sign(module: Module, node: ast.stmt) -> bool:
    return bool(_SIGN.search("\n".join(module.lines[node.lineno - 1 : node.end_lineno])))


def _as_value(value: Text | list[Text]) -> Value:
    return tuple(value) if isinstance(value, list) else value
