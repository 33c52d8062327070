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
