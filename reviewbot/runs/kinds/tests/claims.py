"""What a trial of tests says of "the tests pass" and "the new test fails on main"."""

import re
from collections import Counter

from reviewbot.claims.statements.open_claims import claimed_test_count, claims_failure_at_base
from reviewbot.claims.statements.wording import COUNT, counted
from reviewbot.model import Claim
from reviewbot.prose import code, count, listing
from reviewbot.runs.job import Settlement
from reviewbot.runs.kinds.tests.account import counts, left_out, tallies, total_of
from reviewbot.runs.kinds.tests.affected import all_tests
from reviewbot.runs.kinds.tests.proof import proof_of
from reviewbot.runs.kinds.tests.record import TestId
from reviewbot.runs.kinds.tests.trial import Trial
from reviewbot.runs.plan import Measurements

# Words by which a claim says which tests it means, and which their ids would hold.
_WHICH = re.compile(r"\b(?:test_\w+|(?:functional|integration|e2e|nightly)(?=[ _]test))", re.I)
_SEVERAL = re.compile(rf"(?:({COUNT}) (?:\w+ ){{0,3}})?\b(?:tests|test cases)\b(?!/)", re.I)
_VERSIONS = re.compile(r"(python|torch|transformers)[ =v]*((?:[ ,/.\d]|and\b)+)", re.I)
_ON_GPUS = re.compile(r"(?<![a-z])(?:GPUs?|CUDA|[AHB][12]00s?)\b", re.I)


def settlement(claim: Claim, trial: Trial, measured: Measurements) -> Settlement:
    if claims_failure_at_base(claim):
        said = _of_failing(trial, claim.text)
    else:
        said = _of_passing(trial, claimed_test_count(claim))
    if said.verdict == "verified" and (doubt := _beyond_the_run(claim.text, trial, measured)):
        return Settlement("unverified", f"{said.reason} {doubt}")
    return said


def _of_failing(trial: Trial, text: str) -> Settlement:
    """One failure bears out "the new test", but neither another test nor "the new tests"."""
    named = _WHICH.findall(text)
    meant = [test for test in trial.written if not named or any(_is_named(test, n) for n in named)]
    if named and not meant:
        return Settlement("unverified", f"No new or changed test that ran is {code(named[0])}.")
    # In `test_file.py::test_name`, the name narrows the file.
    meant = [test for test in meant if test.bare_name in named] or meant
    proof = proof_of(meant, trial.head, trial.without)
    if proof.verdict != "fails":
        return Settlement("refuted" if proof.verdict == "passes" else "unverified", proof.sentence)
    failing, several = {test.function for test in proof.failing}, _SEVERAL.search(text)
    if several and several[1]:
        holds = counted(several[1]) in (len(failing), len(proof.failing))
    else:
        holds = not several or failing == {test.function for test in meant}
    return Settlement("verified" if holds else "unverified", proof.sentence)


def _is_named(test: TestId, word: str) -> bool:
    return word == test.bare_name or word.lower() in test.path.lower()


def _of_passing(trial: Trial, claimed: int | None) -> Settlement:
    total, files = total_of(trial), tallies(trial)
    of_all = count(len(all_tests(trial.review.change.head)), "test file")
    names = listing([code(path) for path in files], 3) or "none"
    result = f"{counts(total) or 'No test ran'} in {len(files)} of {of_all}: {names}."
    if total["failed"] and claimed in (None, total.total(), total["passed"] + total["failed"]):
        return Settlement("refuted", result, counts(total))
    if claimed is not None:
        if not total["failed"] and claimed in _counts_that_passed(trial):
            return Settlement("verified", result)
        return Settlement("unverified", f"{result} The claim may be about other tests.")
    if idle := [path for path, tally in files.items() if not tally["passed"]]:
        return Settlement("unverified", f"{result} None passed in {code(idle[0])}.")
    if left := left_out(trial):
        return Settlement("unverified", f"{result} The time left out {count(len(left), 'file')}.")
    return Settlement("verified" if _is_clean(total) else "unverified", result)


def _beyond_the_run(text: str, trial: Trial, measured: Measurements) -> str | None:
    passed = trial.head.having("passed")
    for word in _WHICH.findall(text):
        if not any(_is_named(test, word) for test in passed):
            return f"None of them has {code(word)} as its name or in its path."
    for name, versions in _VERSIONS.findall(text):
        for version in re.findall(r"(\d+\.\d+)[.\d]*", versions):
            if not f"{measured.versions.get(name.lower())}.".startswith(f"{version}."):
                return f"None ran with {name} {version}."
    return "None ran on a GPU." if _ON_GPUS.search(text) and not measured.gpus else None


def _counts_that_passed(trial: Trial) -> list[int]:
    """An author may count all that ran, the changed files, or the new tests."""
    changed = trial.review.change.by_new_path
    in_changed = sum((each for p, each in tallies(trial).items() if p in changed), Counter[str]())
    written = Counter[str](trial.head.status_of(test) or "left out" for test in trial.written)
    return [each["passed"] for each in (total_of(trial), in_changed, written) if _is_clean(each)]


def _is_clean(tally: Counter[str]) -> bool:
    return tally["passed"] > 0 and tally.keys() <= {"passed", "skipped"}
