"""What a trial of tests says of "the tests pass" and "the new test fails on main"."""

import re
from collections import Counter

from reviewbot.claims.statements.open_claims import claimed_test_count, claims_failure_at_base
from reviewbot.model import Claim
from reviewbot.prose import code, count, listing
from reviewbot.runs.job import Settlement
from reviewbot.runs.kinds.tests.account import counts, left_out, tallies, total_of
from reviewbot.runs.kinds.tests.affected import all_tests
from reviewbot.runs.kinds.tests.proof import Proof
from reviewbot.runs.kinds.tests.trial import Trial

# Words by which a claim says which tests it means, and which their paths would hold.
_WHICH = re.compile(r"\btest_\w+\.py|\b(?:functional|integration|e2e|nightly)(?=[ _]test)", re.I)
_ON_GPUS = re.compile(r"(?<![a-z])(?:GPUs?|CUDA|[AHB][12]00s?)\b", re.I)


def settlement(claim: Claim, trial: Trial, proof: Proof, *, has_gpus: bool) -> Settlement:
    if not claims_failure_at_base(claim):
        said = _of_passing(trial, claimed_test_count(claim))
        if said.verdict == "verified" and (doubt := _beyond_the_run(claim, trial, has_gpus)):
            return Settlement("unverified", f"{said.reason} {doubt}")
        return said
    if proof.verdict == "unknown":
        return Settlement("unverified", proof.sentence)
    return Settlement("verified" if proof.verdict == "fails" else "refuted", proof.sentence)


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


def _beyond_the_run(claim: Claim, trial: Trial, has_gpus: bool) -> str | None:
    paths = " ".join({test.path for test in trial.head.having("passed")}).lower()
    if absent := [word for word in _WHICH.findall(claim.text) if word.lower() not in paths]:
        return f"None of them has {code(absent[0])} in its path."
    return "None ran on a GPU." if _ON_GPUS.search(claim.text) and not has_gpus else None


def _counts_that_passed(trial: Trial) -> list[int]:
    """An author may count all that ran, the changed files, or the new tests."""
    changed = trial.review.change.by_new_path
    in_changed = sum((each for p, each in tallies(trial).items() if p in changed), Counter[str]())
    written = Counter[str](trial.head.status_of(test) or "left out" for test in trial.written)
    return [each["passed"] for each in (total_of(trial), in_changed, written) if _is_clean(each)]


def _is_clean(tally: Counter[str]) -> bool:
    return tally["passed"] > 0 and tally.keys() <= {"passed", "skipped"}
