import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewbot.repo.edits import apply_edits, edits_between

TEXT = st.text("ab\n\x0c", max_size=20)


@given(TEXT, TEXT, st.sampled_from(["\n", "\r\n"]))
def test_edits_rebuild_the_text_with_its_own_line_endings(before, after, ending):
    before = "first\n" + before
    edits = edits_between("f", before, after)
    assert apply_edits(before.replace("\n", ending), edits) == after.replace("\n", ending)


def test_edits_refuse_a_file_that_has_changed_since():
    with pytest.raises(ValueError, match="line 1"):
        apply_edits("c\n", edits_between("f", "a\n", "b\n"))


@pytest.mark.parametrize("seed", range(5))
def test_the_edits_of_a_long_file_add_up(seed):
    chance = random.Random(seed)
    old = [f"{chance.randrange(600)}\n" for _ in range(400)]
    new = [line if chance.random() < 0.9 else chance.choice(["", *old]) for line in old]
    before, after = "".join(old), "".join(new[50:] + new[:50])
    assert apply_edits(before, edits_between("a", before, after)) == after
