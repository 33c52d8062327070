"""Failures that come of how a test was set up or run, and so show nothing of the repository."""

import ast
import posixpath
import re

from reviewbot.model import Experiment
from reviewbot.prose import code
from reviewbot.repo.search import grep
from reviewbot.rule import Review
from reviewbot.runs.emulation import beyond_emulation
from reviewbot.runs.experiments.source import Source
from reviewbot.runs.kinds.tests.lacks import exhausted_in, lack_of_new_test
from reviewbot.runs.kinds.tests.record import Case
from reviewbot.runs.lacks import is_assertion

_FAKE = re.compile(r"\b(?:\w*Mock|SimpleNamespace)\b")
_NO_ATTRIBUTE = re.compile(
    r"AttributeError: (?:type object )?'(?:\w+\.)*(\w+)'(?: object)? has no attribute '(\w+)'"
)
_BAD_CALL = re.compile(r"TypeError: (\w+|<lambda>)[\w<>.]*\(\) (?:got|takes|missing) ")
_NOT_FOUND = ("FileNotFoundError", "ImportError", "ModuleNotFoundError")


def other_cause(review: Review, experiment: Experiment, case: Case) -> str | None:
    if what := exhausted_in(case):
        return f"a lack of {what}"
    if "StandIn" in case.message:
        return "a stand-in"
    if experiment.cuda and beyond_emulation(case.message):
        return "the emulation"
    if is_assertion(case.message):
        return None
    if _names_a_withheld_file(review, case.message):
        return "the absence of a withheld file"
    # A test that names what is absent means it to be.
    lack = lack_of_new_test(review, case)
    if lack and lack.split("`")[1] not in experiment.test:
        return f"a lack of {lack}"
    return _own_making(review, experiment, case.message.partition("\n")[0])


def _names_a_withheld_file(review: Review, message: str) -> bool:
    if not message.startswith(_NOT_FOUND):
        return False
    named = {name.rpartition("/")[2] for name in re.findall(r"'([^']+)'", message)}
    if not message.startswith("FileNotFoundError"):
        named = {f"{name.rpartition('.')[2]}.py" for name in named}
    return any(
        posixpath.basename(path.replace("/__init__.py", ".py")) in named
        for path in {*review.change.base.entries, *review.change.head.entries}
        if review.settings.ai.withholds(path)
    )


def _own_making(review: Review, experiment: Experiment, error: str) -> str | None:
    """That a fake lacks something shows only what the test's author left out of it."""
    source = Source(experiment)
    if fake := _FAKE.search(error):
        return f"the test's own {code(fake[0])}"
    if (called := _BAD_CALL.match(error)) and called[1] in (*source.defined, "<lambda>"):
        return "a function of the test's own"
    if not (lacking := _NO_ATTRIBUTE.match(error)):
        return None
    owner, name = lacking.groups()
    own = source.defined.get(owner)
    is_namespace = owner == "Namespace" and "Namespace(" in experiment.test
    if is_namespace or (isinstance(own, ast.ClassDef) and not own.bases):
        return f"the test's own {code(owner)}"
    if owner == "super" and experiment.stand_ins:
        return "a stand-in"
    is_bare = own or re.search(rf"__new__\(\s*[\w.]*\b{owner}\b", experiment.test)
    if is_bare and any(grep(review.change.head, rf"\bself\.{name}\s*(?::[^=]+)?=(?!=)", "")):
        return f"a {code(owner)} that the test built without its {code(name)}"
    return None
