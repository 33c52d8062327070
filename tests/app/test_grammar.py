import pytest

from reviewbot.app.grammar import approved_sha, finding_named, own_command, sha_problem

HEAD = "abc1234" + "0" * 33
TWIN = "abc1234" + "f" * 33


@pytest.mark.parametrize(
    ("body", "typed"),
    [
        ("/ok to test abc1234", "abc1234"),
        ("  /OK  to test `ABC1234`\r\n\r\nThanks!", "abc1234"),
        ("/okay to test abc1234", "abc1234"),
        ("/ok to test", ""),
        ("/ok to test\nabc1234", ""),
        ("/ok to test abc1234 --runner=local", "abc1234 --runner=local"),
        ("/ok to testing", None),
        ("/claude review\n/ok to test abc1234", None),
        ("Please /ok to test abc1234", None),
    ],
)
def test_the_phrase(body, typed):
    assert approved_sha(body, "/ok to test") == typed


@pytest.mark.parametrize(
    ("typed", "seen", "problem"),
    [
        (HEAD, {}, None),
        (HEAD, {HEAD: 200, TWIN: 1}, None),
        ("abc1234", {HEAD: 99, "d" * 40: 1}, None),
        ("abc12340", {HEAD: 99, TWIN: 1}, None),
        ("abc1234", {HEAD: 99, TWIN: 1}, "more than one head"),
        ("abc1234", {HEAD: 100}, "not known"),
        ("abc1234", {}, "not known"),
        ("abc123", {HEAD: 1}, "7 or more"),
        ("main", {HEAD: 1}, "7 or more"),
        ("abc1234 --runner=local", {HEAD: 1}, "7 or more"),
        (TWIN, {HEAD: 1, TWIN: 1}, "not the head"),
        ("", {HEAD: 1}, "names no commit"),
    ],
)
def test_which_ids_approve_the_head(typed, seen, problem):
    found = sha_problem(typed, HEAD, seen, asked_at=100)
    assert found is None if problem is None else problem in found


def test_our_own_commands():
    assert own_command(" /Reviewbot Review\n") == ("review", "")
    assert own_command("/reviewbot dismiss not\nours") == ("dismiss", "not\nours")
    assert own_command("/reviewbots review") is None
    assert finding_named("`0123ABCD` known") == ("0123abcd", "known")
    assert finding_named("dead code is fine") == (None, "dead code is fine")
