"""What a trial of tests says of "the tests pass" and "the new test fails on main"."""

from collections import Counter

from reviewbot.claims.statements.open_claims import claimed_test_count, claims_failure_at_base
from reviewbot.model import Claim
from reviewbot.prose import code, count, listing
from reviewbot.runs.job import Settlement
from reviewbot.runs.kinds.tests.account import counts, left_out, tallies, total_of
from reviewbot.runs.kinds.tests.affected import all_tests
from reviewbot.runs.kinds.tests.proof import Proof
from reviewbot.runs.kinds.tests.trial import Trial


def settlement(claim: Claim, trial: Trial, proof: Proof) -> Settlement:
    if not claims_failure_at_base(claim):
        return _of_passing(trial, claimed_test_count(claim))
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


def _counts_that_passed(trial: Trial) -> list[int]:
    """An author may count all that ran, the changed files, or the new tests."""
    changed = trial.review.change.by_new_path
    in_changed = sum((each for p, each in tallies(trial).items() if p in changed), Counter[str]())
    written = Counter[str](trial.head.status_of(test) or "left out" for test in trial.written)
    return [each["passed"] for each in (total_of(trial), in_changed, written) if _is_clean(each)]


def _is_clean(tally: Counter[str]) -> bool:
    return tally["passed"] > 0 and tally.keys() <= {"passed", "skipped"}
