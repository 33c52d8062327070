"""Write a snapshot out as a clone of its own, which shares nothing with the repository."""

from pathlib import Path

from reviewbot.repo.clones import CloneGit
from reviewbot.repo.git import ISOLATED, GitError
from reviewbot.repo.partial import missing_objects
from reviewbot.repo.snapshot import Snapshot, missing_blob, with_entries

# A clone that leaves out large files mostly lacks these, and no job should stop for one.
_PICTURES = (".gif", ".png", ".jpg", ".jpeg", ".svg", ".mp4", ".pdf")


def check_out(snapshot: Snapshot, folder: Path) -> None:
    """The clone is one commit deep, with no remote. Submodules are left empty."""
    repository = snapshot.repository
    commit = snapshot.commit or repository.commit_tree(snapshot.tree, "Working tree")
    if absent := set(missing_objects(repository, commit)):
        paths = [path for path, entry in snapshot.entries.items() if entry.oid in absent] or ["."]
        if needed := [path for path in paths if not path.lower().endswith(_PICTURES)]:
            raise missing_blob(needed[0])
        tree = with_entries(snapshot, dict.fromkeys(paths)).tree
        commit = repository.commit_tree(tree, "Without the pictures that are not at hand")
    folder.mkdir(parents=True, exist_ok=True)
    clone = CloneGit(folder, ISOLATED)
    clone.init(commit)
    (folder / ".git/shallow").write_text(commit + "\n")

    objects = repository.git.run(
        "rev-list", "--objects", "--no-object-names", "--no-walk", commit, "--"
    )
    # Packing it small would take as long as all the rest.
    unpacked = "--window=0", "--compression=0"
    with repository.git.start("pack-objects", "--quiet", "--stdout", *unpacked) as packer:
        assert packer.stdin and packer.stdout
        with clone.start("index-pack", "--stdin", stdin=packer.stdout.fileno()) as indexer:
            packer.stdout.close()
            packer.stdin.write(objects)
            packer.stdin.close()
            stderr = indexer.communicate()[1]
    if indexer.returncode:
        raise GitError("index-pack", stderr)
    clone.run("checkout", "--quiet", "--detach", commit, "--")


def write_files_named(snapshot: Snapshot, name: str, folder: Path) -> None:
    """Only the files of that name, each in its place, for git to read its rules from."""
    for path in snapshot.files(name):
        parts = path.lower().split("/")
        if parts[-1] == name and {"", "..", ".git"}.isdisjoint(parts):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(snapshot.read(path))
