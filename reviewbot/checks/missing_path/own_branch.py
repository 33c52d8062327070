"""Does a link to a branch on the forge lead to the tree under review?"""

import posixpath
import re
from contextlib import suppress

from reviewbot.errors import ReviewError, Unreadable
from reviewbot.lang.data.manifests import PROJECT_FILES
from reviewbot.repo import refs
from reviewbot.rule import Review

_ADDRESS = re.compile(
    r"(?im)^\W*(?:home|repo|source|url|download)[\w -]*\W+https://github\.com/([\w.-]+/[\w.-]+)"
)


def is_own_branch(review: Review, repository: str, branch: str) -> bool:
    return repository.lower() in review.once(_own_names) and branch == review.once(_target_branch)


def _own_names(review: Review) -> set[str]:
    """As `owner/name`. A fork's manifest may still give the address of its parent."""
    known = {"/".join(url.lower().split("/")[-2:]) for url in [review.repository_url] if url}
    declared: set[str] = set()
    for name in PROJECT_FILES:
        with suppress(Unreadable):
            found = _ADDRESS.findall(review.change.base.text(name))
            declared.update(each.lower().removesuffix(".git") for each in found)
    titles = {posixpath.basename(each) for each in known}
    return known | {each for each in declared if not known or posixpath.basename(each) in titles}


def _target_branch(review: Review) -> str | None:
    """The default branch, unless the change is for another."""
    repository, base = review.change.repository, review.change.base.commit
    try:
        ref = refs.default_branch(repository)
    except ReviewError:
        return "main"
    if base and not repository.is_ancestor(base, ref):
        return None
    return repository.git.text("rev-parse", "--symbolic-full-name", ref).rpartition("/")[2]
