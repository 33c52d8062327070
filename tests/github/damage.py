"""Ways to harm a bare clone that holds `head`, a commit with a `train.py`."""

import shutil

from reviewbot.repo.git import Git


def _git(path, *args):
    return Git(path, {"GIT_DIR": str(path)}).text(*args)


def _overwrite(file, data):
    file.unlink()  # objects are read-only
    file.write_bytes(data)


def _loose(path, name):
    oid = _git(path, "rev-parse", name)
    for pack in list(path.glob("objects/pack/*.pack")):
        data = pack.read_bytes()
        for part in pack.parent.glob(f"{pack.stem}.*"):
            part.unlink()
        Git(path, {"GIT_DIR": str(path)}).run("unpack-objects", stdin=data)
    return path / "objects" / oid[:2] / oid[2:]


def _pack(path):
    _git(path, "-c", "remote.origin.promisor=true", "repack", "-a", "-d", "--quiet")
    [pack] = path.glob("objects/pack/*.pack")
    return pack


def _truncate_pack(path, _):
    pack = _pack(path)
    _overwrite(pack, pack.read_bytes()[:-100])


def _corrupt_packed_blob(path, head):
    pack, oid = _pack(path), _git(path, "rev-parse", f"{head}:train.py")
    rows = map(str.split, _git(path, "verify-pack", "-v", str(pack)).splitlines())
    size, offset = next((int(row[3]), int(row[4])) for row in rows if row[0] == oid)
    data = bytearray(pack.read_bytes())
    data[offset + size - 6] ^= 0xFF
    _overwrite(pack, data)


def _stale_locks(path, _):
    for ref in list(path.glob("refs/fetched/*")):
        ref.rename(ref.with_suffix(".lock"))
    for name in ("HEAD", "config", "packed-refs", "shallow"):
        (path / f"{name}.lock").touch()


HARMS = {
    "no HEAD": lambda path, _: (path / "HEAD").unlink(),
    "broken HEAD": lambda path, _: (path / "HEAD").write_bytes(b"\0" * 20),
    "broken config": lambda path, _: (path / "config").write_text("[core\n"),
    "broken refs": lambda path, _: (path / "packed-refs").write_text("nonsense"),
    "no objects": lambda path, _: shutil.rmtree(path / "objects"),
    "missing tree": lambda path, head: _loose(path, f"{head}^{{tree}}").unlink(),
    "missing blob": lambda path, head: _loose(path, f"{head}:train.py").unlink(),
    "empty blob": lambda path, head: _overwrite(_loose(path, f"{head}:train.py"), b""),
    "empty parent": lambda path, head: _overwrite(_loose(path, f"{head}~"), b""),
    "truncated pack": _truncate_pack,
    "corrupt pack": _corrupt_packed_blob,
    "stale locks": _stale_locks,
}
