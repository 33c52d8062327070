"""Files that are compared in one git process get the hunks that each would get alone."""

import random

from reviewbot.repo import hunks
from reviewbot.repo.change import open_change
from reviewbot.repo.repository import Repository

# Some of these lines and names look like parts of a patch, or like patterns.
LINES = ["a", "b", "", "    c", "index 1..2", "@@ -1 +1 @@", "diff --git a/x b/x"]
NAMES = ["*", ":!a", "-x", "with space", "new\nindex 1..2", "данные", "[ab]", "dir/inner"]


def test_a_batch_equals_its_files_one_by_one(repo):
    rng = random.Random(0)

    def content():
        return "\n".join(rng.choices(LINES, k=rng.randrange(12))).encode()

    paths = [f"{name}.py" for name in (*NAMES, *range(70))]
    fixed = {"twin1.py": b"a\n", "twin2.py": b"a\n", "ends.py": b"a\nb\n", "mode.py": b"a\n"}
    repo.commit({path: content() for path in paths} | fixed | {".gitattributes": "*.py -diff\n"})
    (repo.path / "mode.py").chmod(0o755)
    edited = {"twin1.py": b"b\n", "twin2.py": b"b\n", "ends.py": b"a\r\nb\r\n"}
    repo.commit({path: content() for path in paths} | edited)
    with Repository(repo.path, offline=True) as repository:
        change = open_change(repository, "HEAD~1", "HEAD")
        found = {file.path: change.hunks(file) for file in change.files}
        alone = {
            file.path: hunks.between_blobs(repository.git, file.old.oid, file.new.oid)
            for file in change.files
        }
    assert found == alone
    assert found["ends.py"] == found["mode.py"] == []
    assert found["twin1.py"] == found["twin2.py"] == [(range(1, 2), range(1, 2))]
    assert sum(map(bool, found.values())) > 64
