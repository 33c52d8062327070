from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewbot.claims.document import read_document
from reviewbot.claims.statements.open_claims import (
    claimed_speed_ratio,
    claimed_test_count,
    find_open_statements,
    open_claim,
)
from reviewbot.claims.statements.performance import promise_of_speed, shows_figures
from reviewbot.claims.statements.pins import find_commit_counts, find_pins
from reviewbot.claims.statements.settings import find_settings
from reviewbot.rule import PullRequest
from tests.submodules.support import Library, bump
from tests.support import Repo


def ledger(repo, body, **options):
    report = repo.review("claim", pull_request=PullRequest(body=body), **options)
    assert report.not_checked == ()
    return report.claims


def verdicts(claims):
    return [f"{c.stated} -> {c.correct}" if c.verdict == "refuted" else c.verdict for c in claims]


@pytest.fixture(scope="module")
def recipes(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("recipes") / "repo")
    root = "train: {batch: 512, lr: 1e-5, fused_norm: false, packing: {enabled: false}, seed: 1}\n"
    child = "defaults: fast.yaml\n"
    repo.commit(
        {
            "root.yaml": root,
            "fast.yaml": "defaults: root.yaml\n",
            "fast_small.yaml": child,
            "heir.yaml": child + "eval:\n  size: ${train.batch}\n",
        }
    )
    edit = "train: {batch: 2048, lr: 2e-5, fused_norm: true, packing: {enabled: true}, dry_run: no}"
    repo.commit(
        {
            "fast.yaml": f"defaults: root.yaml\n{edit}\n",
            "fast_small.yaml": child + "train: {batch: 512}\n",
        }
    )
    return repo


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Set `train.batch: 2048` and `train.lr=0.00002`.", ["verified"] * 2),
        ("perf: raise train.batch from 512 to 2,048", ["verified"]),
        ("- `train.batch`: 512 -> 2048\n- `train.lr` is now 2e-5", ["verified"] * 2),
        ("- `train.batch`: 512 -> 1024", ["1024 -> 2048"]),
        ("- `train.batch`: 512 -> 256 per rank", ["unverified"]),
        ("Enable `fused_norm` and `train.packing`.", ["verified"] * 2),
        ("Sets `eval.size` to 2048.", ["verified"]),
        ("Set train.batch: 1024 to fill the GPUs.", ["1024 -> 2048"]),
        ("Set `train.batch: 512`.", ["512 -> 2048"]),
        ("Set `train.batch: 512` in fast_small.yaml.", ["verified"]),
        ("Set `train.batch: 2048` in `fast_small`.", ["2048 -> 512"]),
        ("Raises `train.batch` from 256 to 2048.", ["256 -> 512"]),
        ("Disable `fused_norm`.", ["Disable fused_norm -> train.fused_norm: true"]),
        ("This PR sets `train.seed: 7`.", ["7 -> 1"]),
        ("Sets train.batch to 2 per GPU.", ["unverified"]),
        ("Sets `train.batch: 2k`.", ["unverified"]),
        ("Sets `train.batch: 64` when memory is short.", ["unverified"]),
        ("Sets `other.key: 3`.", ["unverified"]),
        ("* set train.batch=1024\n* set train.batch=2048", ["unverified", "verified"]),
        ("Set `train.fused_norm: false` to turn it off.", []),
        ("You can set `train.batch: 64`. To reproduce, set `train.batch: 8`.", []),
        ("Changed Mode.TRAIN to `Mode.EVAL`.", []),
        ("## Usage\n\nSet `train.batch: 64`.", []),
        ("Set `train.dry_run: true` for a rehearsal.", []),
        ("Does not set `train.batch: 64`. Enable `mypy`. Update setup.py to be shorter.", []),
    ],
)
def test_settings(recipes, body, expected):
    assert verdicts(ledger(recipes, body)) == expected


def test_a_value_that_a_script_sets_is_not_refuted(repo):
    repo.commit({"a.yaml": "train: {batch: 1}\n"})
    repo.commit({"a.yaml": "train: {batch: 2}\n", "run.sh": "python run.py train.batch=4\n"})
    assert verdicts(ledger(repo, "Set `train.batch=4`.")) == ["unverified"]


@pytest.fixture(scope="module")
def bumped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pins")
    repo, lib = Repo(folder / "repo"), Library(folder / "lib")
    old = lib.line("fork", *({f"fix{n}.py": f"fix = {n}\n"} for n in range(3)))[-1]
    new = lib.line("main", {"c.py": "c = 1\n"}, {"d.py": "d = 1\n"})[-1]
    bump(repo, old, new)
    return repo, lib, {"old": old[:9], "new": new[:9], "other": "abc1234de"}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Update the submodule from {old} to {new}.", ["verified"]),
        ("lib: `{old}` -> `{new}`", ["verified"]),
        ("Update the submodule from {old} to {other}.", ["{other} -> {new}"]),
        ("Bump lib from {other} to {new}.", ["{other} -> {old}"]),
        ("Moves the `third_party/lib` submodule to {other}.", ["{other} -> {new}"]),
        ("Bump lib to {other}.", ["unverified"]),
        ("We will move the submodule to {other} later.", ["unverified"]),
        ("Bump the tokenizer to {other}.", []),
        ("It replaces three commits and brings in 2 new commits.", ["verified"] * 2),
        ("Replaces 2 commits.", ["2 commits -> 3 commits"]),
        ("Picks up 1 commit that fixes a hang.", ["unverified"]),
    ],
)
def test_pins(bumped, body, expected):
    repo, lib, pins = bumped
    claims = ledger(repo, body.format(**pins), submodule_sources=[lib.path])
    assert verdicts(claims) == [each.format(**pins) for each in expected]


def test_pins_are_checked_without_their_history(bumped):
    repo, _, pins = bumped
    claims = ledger(repo, "Moves lib from {old} to {new}. Replaces 9 commits.".format(**pins))
    assert verdicts(claims) == ["verified", "unverified"]


def open_claims(text):
    return [open_claim(each, ()) for each in find_open_statements(read_document(text))]


@pytest.mark.parametrize(
    ("text", "jobs"),
    [
        ("Behaviour is unchanged, and the loss matches main.", ["same-output", "golden"]),
        ("No functional change.", ["same-output"]),
        ("Loss curves are bitwise identical.", ["golden"]),
        ("Same loss as before.", ["golden"]),
        ("It is simpler, and gives the same loss.", ["golden"]),
        ("This does not change the loss.", ["golden"]),
        ("No change in loss curves.", ["golden"]),
        ("It does not change the loss mask. KTO uses the same loss as DPO.", []),
        ("Behaviour is unchanged except for empty batches.", []),
        ("Make sure all tests pass. The tests pass a seed. Is it 2x faster?", []),
        ("Uses 20% less memory on 2x H100.", []),
    ],
)
def test_what_only_a_job_can_settle(text, jobs):
    assert [claim.settled_by for claim in open_claims(text)] == jobs


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("All 1,204 unit tests pass.", 1204),
        ("pytest: 23 passed, 2 skipped", 23),
        ("23/25 tests pass", 23),
        ("The test suite passes.", None),
        ("Six new tests are passing.", 6),
        ("Existing tests still pass.", None),
    ],
)
def test_claimed_test_count(text, number):
    [claim] = open_claims(text)
    assert claimed_test_count(claim) == number


@pytest.mark.parametrize(
    ("text", "ends"),
    [
        ("A 1.3x speed-up.", ("1.25", "1.35")),
        ("It is 20% faster.", ("1.195", "200/159")),
        ("Cuts step time by 20%.", ("200/161", "200/159")),
        ("Improves throughput by 10-20%.", ("1.095", "1.205")),
        ("Loading is 2.0x slower.", ("20/41", "20/39")),
        ("It is 3 times faster.", ("2.5", "3.5")),
        ("It is 2x faster than main.", ("1.5", "2.5")),
        ("It is 2x faster than NumPy.", None),
        ("Up to 2x faster.", None),
    ],
)
def test_claimed_speed_ratio(text, ends):
    [claim] = open_claims(text)
    ratio = claimed_speed_ratio(claim)
    assert (ratio and (ratio.low, ratio.high)) == (ends and tuple(map(Fraction, ends)))


def test_the_declared_job_is_named_and_arithmetic_is_not_listed_twice(repo):
    job = '[[job]]\nname = "bench"\nkind = "same-output"\ncommand = ["true"]\n'
    repo.commit({".reviewbot.toml": job})
    repo.commit()
    body = "Loading is 20% faster.\n\nStep time: 10.0 s -> 8.0 s (1.25x faster)."
    body += "\n\nNo functional change."
    unsupported, derived, same = ledger(repo, body)
    assert (unsupported.settled_by, derived.verdict) == ("speed", "verified")
    assert ("`bench`" in unsupported.reason, "`bench`" in same.reason) == (False, True)


WORDS = (
    "Set|enable|`|a.b|:|=| | |to|from|and|,|0|20|%|x|-|faster|slower|tests|pass|abc1234|[|]"
    "|\n|commits|replaces|\u017fix|times|cuts time by"
)


@given(st.lists(st.sampled_from(WORDS.split("|")), max_size=30), st.sampled_from(["", " "]))
def test_whatever_is_found_is_quoted_from_the_text(words, gap):
    text = gap.join(words)
    document = read_document(text)
    promise_of_speed(text), shows_figures(text)
    for find in (find_settings, find_pins, find_commit_counts, find_open_statements):
        for statement in find(document):
            assert any(statement.text in block.text.replace("`", "") for block in document)
    for claim in open_claims(text):
        assert (ratio := claimed_speed_ratio(claim)) is None or ratio.low > 0
