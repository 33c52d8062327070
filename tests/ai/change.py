"""A change with a fault that no rule finds, and what a model would say of it."""

from reviewbot.ai import AiAccess
from reviewbot.rule import PullRequest

BASE = {
    "metrics.py": """
        def mean_loss(losses, masks):
            total = sum(loss * mask for loss, mask in zip(losses, masks))
            return total / sum(masks)
    """,
    "train.py": """
        from metrics import mean_loss

        print("loss per token", mean_loss([2.0, 0.0], [1, 0]))
    """,
}
HEAD = {"metrics.py": BASE["metrics.py"].replace("sum(masks)", "len(losses)")}
CHANGED_LINE = "    return total / len(losses)\n"


def cite(path="metrics.py", line=3, quote="return total / len(losses)", side="head"):
    return {"path": path, "side": side, "line": line, "quote": quote}


def step(text="It says so.", **citation):
    return {"text": text, "citation": cite(**citation)}


def edit(**fields):
    new = "    return total / max(sum(masks), 1)\n"
    return {"path": "metrics.py", "line": 3, "old": CHANGED_LINE, "new": new} | fields


def proposal(**fields):
    return {
        "summary": "`mean_loss` now divides by the padded length, so padding lowers the loss.",
        "severity": "warning",
        "origin": "introduced",
        "location": cite(),
        "steps": [
            step("The base divides by the real tokens.", side="base", quote="total / sum(masks)"),
            step("The head also counts the masked ones."),
            step("It is still logged per token.", path="train.py", quote='print("loss per token"'),
        ],
        "fix": "Divide by the number of unmasked tokens.",
        "edits": [edit()],
        "edits_are_whole_fix": True,
        "test": None,
        "run": None,
        "is_only_suspected": False,
    } | fields


def written(source, **fields):
    usual = {"path": "tests/new/test_padding.py", "stand_ins": [], "ranks": 1, "cuda": False}
    return usual | {"source": source} | fields


def read(path, side="head", first=1, last=100):
    return "read", {"path": path, "side": side, "first_line": first, "last_line": last}


def search(text, within="", side="head", mode="text"):
    return "search", {"text": text, "mode": mode, "side": side, "within": within}


def commit(repo, base=None, head=None, settings=None):
    repo.commit(BASE | (base or {}) | ({".reviewbot.toml": settings} if settings else {}))
    repo.commit(HEAD | (head or {}))


def review(repo, *rules, body=None, title=None, **options):
    options = {"ai": AiAccess(), "pull_request": PullRequest(title, body), **options}
    return repo.review("ai", *rules, **options)


def gaps(report):
    return " ".join(f"{gap.path}: {gap.reason}" for gap in report.not_checked if gap.rule == "ai")


def brief(request):
    return "\n\n".join(block["text"] for block in request["messages"][0]["content"])
