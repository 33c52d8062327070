from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from reviewbot.repo import globs

PIECES = ["a", "b", "ab", "é", ".", "/", "*", "**", "?", "!", "#", " ", "[a-c]", "\\"]
patterns = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
names = st.text("ab.é", min_size=1, max_size=2)


@given(st.lists(patterns, max_size=3), st.lists(names, min_size=1, max_size=3).map("/".join))
def test_the_shortcut_agrees_with_pathspec(patterns, path):
    with suppress(ValueError):  # a malformed pattern
        expected = GitIgnoreSpec.from_lines(patterns).match_file(path)
        assert globs.matches(path, patterns) == expected
