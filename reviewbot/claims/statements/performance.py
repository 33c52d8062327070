"""Whether a description promises speed, and whether it shows any."""

import re

from reviewbot.claims.cleaning import without_comments
from reviewbot.claims.document import Table, read_document
from reviewbot.claims.figures import figures
from reviewbot.claims.statements.wording import is_asserted, quote, sentences

_GAP = r"(?: [\w`/-]{1,40}){0,3}?"
_FASTER = re.compile(
    r"(?<![\w/-])(?:(?<!fail )(?<!fails )(?<!converges )(?:faster|quicker)"
    r"|(?:speeds?|sped)[- ]?ups?"
    r"|speed(?:s|ing) (?:\w{1,20} )?up|accelerat(?:es|ing)|^accelerate"
    rf"|(?:improv(?:e[sd]?|ing)|increases?|boosts?|better|higher){_GAP}"
    r" (?:throughput|performance|perf|mfu)"
    r"|(?:throughput|performance|perf) (?:improvements?|gains?|boost)"
    rf"|(?:reduc(?:e[sd]?|ing)|cuts?|lowers?){_GAP}"
    r" (?:latency|(?:step|iteration|training|wall) time)"
    r")(?![\w/-])",
    re.I,
)
_CHORES = re.compile(r"\b(ci|tests?|builds?|docs|review\w*|debug\w*|lint\w*|development)\b", re.I)
_SHOWN_ELSEWHERE = re.compile(r"!\[|<img\b|user-attachments/|wandb\.ai/|tensorboard\.dev/", re.I)
_RATE = re.compile(r"/s(?:ec)?\b|\bper sec|flop|\b(?:tps|tgs|mfu|throughput|latency|time)\b", re.I)


def promise_of_speed(text: str) -> str | None:
    """The first clause which says that the change makes the product faster."""
    for sentence in sentences(read_document(text)):
        for match in _FASTER.finditer(sentence.text.replace("`", "_")):
            said = quote(sentence.text, *match.span())
            if is_asserted(sentence.text, match.start()) and not _CHORES.search(said):
                return said
    return None


def shows_figures(description: str) -> bool:
    """Generous: a pasted log, a chart or a link to a run will do."""
    text = without_comments(description)
    if _SHOWN_ELSEWHERE.search(text):
        return True
    for line in text.splitlines():
        if re.search(r"\d (passed|failed)\b", line):  # pytest's own timing
            continue
        found = figures(re.sub(r"^\W{0,9}\d{1,2}[.)] ", "", line))
        if any(not each.unit.endswith("B") for each in found if each.unit):
            return True
        if found and _RATE.search(line):
            return True
    tables = (block for block in read_document(description) if isinstance(block, Table))
    return any(figures(cell) for table in tables for row in table.rows for cell in row)
