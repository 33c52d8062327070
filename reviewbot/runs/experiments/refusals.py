"""Experiments that are not run, since no result of theirs would show the fault."""

import ast
import posixpath

from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.module import last_name, string_value
from reviewbot.model import Experiment
from reviewbot.prose import code
from reviewbot.rule import Review
from reviewbot.runs.experiments.replaced import is_ours, replaced_code
from reviewbot.runs.experiments.source import Source

_SHOWS_SOURCE = frozenset({"getsource", "getsourcelines", "findsource", "linecache", "__code__"})
_OPENS = ("open", "read_text", "read_bytes", "write_text", "write_bytes")


def refusal(review: Review, experiment: Experiment) -> str | None:
    if name := replaced_code(review, experiment):
        return f"it stands in for {code(name)}, which is code under review"
    if _handles_the_source(review, experiment):
        return "it reads the source as text or rewrites it, which shows nothing of what that does"
    if "REVIEWBOT_" in experiment.test or "_reviewbot" in experiment.test:
        return "it reaches for the records of its own run"
    edited = (edit.path for edit in experiment.edits if is_test_code(edit.path))
    if not is_test_code(experiment.path) and (path := next(edited, None)):
        return f"its patch edits the test code in {code(path)}, and should only mend the fault"
    return None


def _handles_the_source(review: Review, experiment: Experiment) -> bool:
    source = Source(experiment)
    used = {last_name(node) for node in source.nodes if isinstance(node, ast.expr)}
    if _SHOWS_SOURCE & {*used, *(name.rpartition(".")[2] for name in source.imports.values())}:
        return True
    # A test may load a config for the repository's code to use.
    runs_ours = any(is_ours(review, name) for name in source.imports.values())
    paths = (experiment.path, *(edit.path for edit in experiment.edits))
    files = [posixpath.basename(path) for path in paths if path.endswith(".py") or not runs_ours]
    for opened in filter(None, map(_file_in, source.nodes)):
        origins = source.origins(opened)
        texts = [text for each in origins if (text := string_value(each))]
        if any(posixpath.basename(text) in (*files, "*.py") for text in texts):
            return True
        if not texts and any(getattr(each, "attr", None) == "__file__" for each in origins):
            return True
    return False


def _file_in(node: ast.AST) -> ast.expr | None:
    """What a call opens, or has a copy of the code pass for."""
    match node:
        case ast.Call(ast.Name("open") | ast.Attribute(ast.Name("io"), "open"), [file, *_]):
            return file
        case ast.Call(ast.Name("compile"), [_, file, *_]):
            return file
        case ast.Call(ast.Attribute(file, name)) if name in _OPENS:
            return file
    return None
