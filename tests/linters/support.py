"""Settings files for the tests of `lint` and `import-order`."""

import json
from importlib.metadata import version

OUR_RUFF = version("ruff")
OUR_ISORT = version("isort")
UNSORTED = "import sys\nimport os\n"


def hooks(*entries, rev=OUR_RUFF, repo="https://example.com/hooks", **top):
    config = {**top, "repos": [{"repo": repo, "rev": rev, "hooks": list(entries)}]}
    return {".pre-commit-config.yaml": json.dumps(config)}


def details(report):
    return " ".join(sentence for each in report.checked for sentence in each.details)


def review_both(repo, rule, base, head):
    repo.commit(base)
    repo.commit(head)
    return repo.review(rule)
