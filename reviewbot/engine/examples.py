"""`reviewbot rules --test`: run a convention's examples as real changes in a scratch repository."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

from reviewbot.config import Configuration, Settings
from reviewbot.conventions.loading import as_rule
from reviewbot.conventions.schema import Convention, Example
from reviewbot.engine.review import Request, review_change
from reviewbot.errors import ReviewError
from reviewbot.prose import code
from reviewbot.repo.change import open_change
from reviewbot.repo.git import Git
from reviewbot.repo.repository import Repository
from reviewbot.rule import PullRequest


class Outcome(NamedTuple):
    convention: str
    example: str  # such as "invalid example 2"
    failure: str | None


def run_examples(conventions: Sequence[Convention]) -> Iterator[Outcome]:
    with tempfile.TemporaryDirectory(prefix="reviewbot-") as folder:
        Git(Path(folder)).run("init", "--quiet", "--bare", "--template=")
        with Repository(Path(folder), offline=True) as repository:
            for convention in conventions:
                for label, examples in (
                    ("valid", convention.valid),
                    ("invalid", convention.invalid),
                ):
                    for number, each in enumerate(examples, 1):
                        example = convention.example(each) if isinstance(each, str) else each
                        try:
                            failure = _run(
                                repository, convention, example, fires=label == "invalid"
                            )
                        except ReviewError as error:
                            failure = str(error)
                        yield Outcome(convention.id, f"{label} example {number}", failure)


def _run(
    repository: Repository, convention: Convention, example: Example, *, fires: bool
) -> str | None:
    files = {
        p: text for p, text in (example.base | example.head).items() if p not in example.delete
    }
    base = _commit(repository, example.base, "Base")
    head = _commit(repository, files, example.commit, base)
    request = Request(
        offline=True, pull_request=PullRequest(example.title, example.body, example.labels)
    )
    report = review_change(
        open_change(repository, base, head),
        request,
        Configuration(Settings(), (), "example"),
        {convention.id: as_rule(convention)},
    )
    for gap in report.not_checked:
        return f"it could not be checked: {gap.reason}"
    for idle in report.not_applicable:
        return f"it could not be checked: {idle.reason}"
    if report.findings and not fires:
        return f"it is reported: {report.findings[0].summary}"
    if fires and not report.findings:
        paths = [*example.head, *example.base]
        if paths and not any(map(convention.covers, paths)):
            return f"it is not reported, since {code(paths[0])} is out of scope"
        return "it is not reported"
    return None


def _commit(repository: Repository, files: Mapping[str, str], message: str, *parents: str) -> str:
    index = repository.scratch / "example-index"
    index.unlink(missing_ok=True)
    git = repository.git.with_environment(GIT_INDEX_FILE=str(index))
    for path, text in files.items():
        content = text.replace("{year}", str(date.today().year)).encode()
        blob = git.text("hash-object", "-w", "--stdin", stdin=content)
        git.run("update-index", "--add", "--cacheinfo", f"100644,{blob},{path}")
    return repository.commit_tree(git.text("write-tree"), message, *parents)
