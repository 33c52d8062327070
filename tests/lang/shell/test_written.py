from reviewbot.lang.shell.written import COMPUTED, written_commands

SCRIPT = """\
HERE=$(cd -- "$(dirname "$0")" && pwd)
lint() { ruff check "$SOURCES"/a $(SOURCES) $OTHER $(git ls-files) 2>&1 | tee log; }
if false; then
  isort . || true
fi
cat <<END
ruff format
END
"""


def test_commands_are_listed_whether_or_not_they_are_reached():
    assert written_commands("lint.sh", SCRIPT, {"SOURCES": "x y"}) == [
        (2, ["ruff", "check", "x", "y/a", "x", "y", "$OTHER", COMPUTED], False),
        (2, ["tee", "log"], False),
        (3, ["false"], False),
        (4, ["isort", "."], True),
        (4, ["true"], True),
        (6, ["cat"], False),
    ]


def test_a_long_chain_is_read():
    assert len(written_commands("a.sh", " && ".join(["make"] * 5_000), {})) == 5_000
