"""What looks like a path in a line of text, and where a tree has paths that end so."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from reviewbot.lang.layout import SHELL_SUFFIXES
from reviewbot.repo.snapshot import Snapshot

MAX_LINE = 2000  # a longer one is data
PAGES = (".md", ".mdx", ".rst")
# People commit these. Data, weights and logs are made by a run.
SOURCES = (
    *(".py", ".cu", ".cpp", ".ipynb", ".patch", *SHELL_SUFFIXES, *PAGES),
    *(".yaml", ".yml", ".toml", ".txt", ".jinja", ".j2"),
)
BRANCH_URL = re.compile(
    r"https://(?:github\.com/|raw\.githubusercontent\.com/|colab\.[\w.]+/github/)([\w.-]+/[\w.-]+)/"
    r"(?:blob/|tree/|raw/|refs/heads/)*(main|master|dev|develop)/([\w./%+-]*\w)(?![\w./-]*[*{$<])"
)
_URL = re.compile(r"\b[a-z][a-z0-9]{1,7}://\S*")
_TOKEN = re.compile(r"\$?[\w./][\w./+-]*")
_SUFFIX = re.compile(r"\w\.[A-Za-z]\w*$")


def tokens(text: str) -> Iterator[str]:
    """Those with a slash or a suffix. One that follows a variable starts with a slash."""
    for token in _TOKEN.findall(_URL.sub(" ", text) if "://" in text else text):
        if "." not in token and "/" not in token:
            continue
        token = re.sub(r"^\$[^/]*", "", token).rstrip(".")
        if ("/" in token and token.strip("./")) or _SUFFIX.search(token):
            yield token


def tail_of(written: str) -> str:
    """The part that does not depend on where it is read from."""
    return re.sub(r"^(\.*/)+", "", posixpath.normpath(written))


def ending_in(snapshot: Snapshot, tail: str) -> list[str]:
    namesakes = snapshot.derive(_by_name).get(posixpath.basename(tail), ())
    return [path for path in namesakes if f"/{path}".endswith(f"/{tail}")]


def _by_name(snapshot: Snapshot) -> dict[str, list[str]]:
    found = defaultdict(list)
    for path in (*snapshot.entries, *sorted(snapshot.folders)):
        found[path.rpartition("/")[2]].append(path)
    return found
