"""Search a whole tree for words, so that only the hits need parsing."""

import heapq
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from reviewbot.errors import Unreadable
from reviewbot.repo.bulk import Bulk
from reviewbot.repo.git import Git, GitError
from reviewbot.repo.snapshot import Snapshot, missing_blob

# PCRE refuses a compiled pattern of more than 64 KiB.
_PATTERN_BYTES = 16_000
_GREP_SECONDS = 30
_HIT = re.compile(rb"[^:]*:([^\0]*)\0(\d+)\0([^\n]*)\n")
_UNREAD = re.compile(rb"^error: '[^:]*:(.*)': unable to read", re.MULTILINE)
_EXCLUDES = re.compile(r":[!^]|:\([^)]*exclude")
_RARE_WORD = re.compile(r"\w{6,}")  # `class`, or the `x` of `"x"`, is on very many lines
_Hit = tuple[str, int, bytes]  # a path, a line and a term


@dataclass
class Hits:
    # term -> path -> line numbers
    by_term: dict[str, dict[str, list[int]]] = field(default_factory=lambda: defaultdict(dict))
    # With any of these, "nothing mentions it" is not proven.
    unreadable: list[Unreadable] = field(default_factory=list)

    def of(self, term: str) -> dict[str, list[int]]:
        return self.by_term.get(term, {})

    @property
    def paths(self) -> list[str]:
        return sorted({path for paths in self.by_term.values() for path in paths})


def search(
    snapshot: Snapshot,
    terms: Collection[str],
    pathspecs: Sequence[str] = (),
    *,
    words: bool = True,
    utf_16: bool = False,
) -> Hits:
    """Find literal terms, as whole words unless `words` is off.

    Pathspecs are git's: `*.py` matches at any depth, `:!docs/` excludes. Where two terms overlap
    in the text, only the longer is reported. `utf_16` also finds ASCII terms in UTF-16 and UTF-32,
    if git has PCRE.
    """
    hits = Hits()
    unread: set[str] = set()
    for batch in _batches(terms):
        found, missing = _found(snapshot, batch, pathspecs, words, utf_16)
        unread.update(missing)
        # One hit at a time: a common word has hundreds of thousands.
        for path, in_file in groupby(found, key=itemgetter(0)):
            by_term: dict[bytes, dict[int, None]] = defaultdict(dict)
            for _, line, term in in_file:
                by_term[term][line] = None
            for term, lines in by_term.items():
                hits.by_term[os.fsdecode(term)][path] = list(lines)
    hits.unreadable = [missing_blob(path) for path in sorted(unread)]
    return hits


def grep(snapshot: Snapshot, pattern: str, within: str) -> Iterator[tuple[str, int]]:
    """The lines of text files that match a Perl pattern. Raises `ValueError` for a bad one."""
    where = "--no-recurse-submodules", snapshot.tree, "--", *[f":(literal){within}"] * bool(within)
    for path, line in _matching(snapshot.repository.git, pattern, where):
        yield path.partition(":")[2], line


def grep_folder(folder: Path, pattern: str, within: str) -> Iterator[tuple[str, int]]:
    """Likewise, for files on disk."""
    return _matching(Git(folder), pattern, ("--no-index", "--", f":(literal){within}"))


def _matching(git: Git, pattern: str, where: Sequence[str]) -> Iterator[tuple[str, int]]:
    options = "-z", "-n", "-I", "--no-column", "--no-color", "--no-textconv", "--no-full-name"
    done = git.attempt("grep", *options, "-P", "-e", pattern, *where, timeout=_GREP_SECONDS)
    if done.returncode not in (0, 1):
        raise ValueError(done.stderr.decode(errors="replace").strip())
    for hit in re.finditer(rb"([^\0]*)\0(\d+)\0[^\n]*\n", done.stdout):
        yield os.fsdecode(hit[1]), int(hit[2])


def _batches(terms: Collection[str]) -> list[list[str]]:
    batches: list[list[str]] = []
    room = 0
    for term in sorted(set(terms), key=lambda term: (-len(term), term)):
        if not term or "\n" in term or "\0" in term or len(term) > _PATTERN_BYTES:
            continue
        if len(term) >= room:
            batches.append([])
            room = _PATTERN_BYTES
        batches[-1].append(term)
        room -= len(term) + 1
    return batches


def _any_of(terms: Sequence[str]) -> str:
    """Grouped by first character, since PCRE tries every branch of a group at every word."""
    by_first = defaultdict(list)
    for term in terms:
        by_first[term[0]].append(escaped(term[1:]))
    return "|".join(f"{escaped(first)}(?:{'|'.join(rests)})" for first, rests in by_first.items())


def escaped(text: str) -> str:
    return re.sub(r"([\\.^$*+?()\[\]{}|])", r"\\\1", text)


def _pattern(terms: Sequence[str], words: bool, utf_16: bool) -> str:
    pattern = _any_of(terms)
    if utf_16:
        pattern += "".join("|" + r"\x00{1,3}".join(map(re.escape, term)) for term in terms)
    return rf"(?<!\w)(?:{pattern})(?!\w)" if words else pattern


def _found(
    snapshot: Snapshot, terms: Sequence[str], pathspecs: Sequence[str], words: bool, utf_16: bool
) -> tuple[Iterator[_Hit], list[str]]:
    """The hits, in the order of their paths, and the files that could not be read."""
    is_for_bulk = "*.py" in pathspecs and not (utf_16 or any(map(_EXCLUDES.match, pathspecs)))
    if not (is_for_bulk and snapshot.derive(Bulk).can_find(cores := _cores(terms))):
        return _grep(snapshot, terms, pathspecs, words, utf_16)
    in_python = snapshot.derive(Bulk).find(os.fsencode(_pattern(terms, words, utf_16)), cores)
    if not (rest := [each for each in pathspecs if each != "*.py"]):
        return in_python, []
    elsewhere, unread = _grep(snapshot, terms, [*rest, ":!*.py"], words, utf_16)
    return heapq.merge(in_python, elsewhere, key=itemgetter(0)), unread


def _cores(terms: Sequence[str]) -> set[bytes]:
    """Texts of which every term holds one. `name` stands for both `def name` and `"name"`."""
    by_word = defaultdict(list)
    for term in terms:
        by_word[max(_RARE_WORD.findall(term), key=len, default=term)].append(term)
    return {os.fsencode(word if alike[1:] else alike[0]) for word, alike in by_word.items()}


def _grep(
    snapshot: Snapshot, terms: Sequence[str], pathspecs: Sequence[str], words: bool, utf_16: bool
) -> tuple[Iterator[_Hit], list[str]]:
    git = snapshot.repository.git
    options = ("grep", "-z", "-n", "-o", "--text", "--no-column", "--no-color", "--no-textconv")
    where = ("--no-recurse-submodules", snapshot.tree, "--", *pathspecs)
    done = git.attempt(*options, "-P", "-e", _pattern(terms, words, utf_16), *where)
    if b"USE_LIBPCRE" in done.stderr:  # this git was built without the faster engine
        plain = "|".join(map(escaped, terms))
        done = git.attempt(*options, "-E", *(["-w"] if words else []), "-e", plain, *where)
    if done.returncode not in (0, 1):
        if b"promisor" in done.stderr:
            raise Unreadable(
                ".",
                "this partial clone lacks files, so the tree cannot be searched",
                "Use a full clone, or leave out --offline.",
            )
        raise GitError("grep", done.stderr)
    found = (
        (os.fsdecode(hit[1]), int(hit[2]), hit[3].replace(b"\0", b""))
        for hit in _HIT.finditer(done.stdout)
    )
    return found, [os.fsdecode(path) for path in _UNREAD.findall(done.stderr)]
