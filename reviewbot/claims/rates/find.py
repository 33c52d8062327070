"""Find the runs that a description reports, each with its set-up."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from reviewbot.claims.document import Block, Heading, Sentence, Table
from reviewbot.claims.rates.measurement import Measurement, Quantity, Setup
from reviewbot.claims.rates.mentions import Mentions, mentions_in, merged
from reviewbot.claims.rates.quantities import read_header, read_prose
from reviewbot.claims.rates.runs import Run, runs_in_prose, runs_in_table
from reviewbot.claims.rates.setups import Passage, settle

_LABEL = re.compile(r"([A-Za-z][\w-]{0,20}(?: [\w-]{1,20}){0,2}): ")
_NOT_A_LABEL = re.compile(r"model|set-?up|config\w*|hardware|workload|note|results?|runs?")
_COUNT_HEADER = re.compile(r"(?:#|n|num|no\.?|number)?[ _-]?(?:of )?gpus|# ?gpu|gpu count", re.I)
# One result's length or batch says nothing about the results elsewhere.
_OWN_FIELDS = ("length", "batch", "some batch")


@dataclass(frozen=True)
class _Placed:
    run: Run
    line: int
    words: str  # where a label may be named
    near: tuple[Passage, ...]  # its own text first
    far: tuple[Passage, ...]


def find_measurements(document: Sequence[Block], title: str = "") -> Iterator[Measurement]:
    """The typed claims, in order: `.setup` has the model, lengths and GPU, `.figures` the rest."""
    reader = _Reader(title)
    for block in _with_lists_joined(document):
        reader.read(block)
    previous = None
    for placed in reader.placed:
        setup = reader.setup_of(placed)
        current = Measurement(setup, placed.run.figures, placed.line, placed.run.label)
        if previous and previous.setup == setup:
            current = replace(current, neighbour=previous.figures)
            previous = replace(previous, neighbour=previous.neighbour or current.figures)
        if previous:
            yield previous
        previous = current
    if previous:
        yield previous


def setup_around(document: Sequence[Block], title: str, line: int, words: str) -> Setup:
    """The set-up of a run that `words`, on that line, report in a way that is not read here."""
    reader = _Reader(title)
    for block in (each for each in document if each.line <= line):
        reader.read(block)
    reader.place(Run(()), line, words, Passage(mentions_in(words)))
    placed = reader.placed[-1]
    for block in (each for each in document if each.line > line):
        reader.read(block)
    return reader.setup_of(placed)


class _Reader:
    """Passages fill up as the text is read, so a set-up may also follow its results."""

    def __init__(self, title: str) -> None:
        self.placed: list[_Placed] = []
        self._whole = Passage(mentions_in(title))
        self._sections: list[tuple[int, Passage, Passage]] = []  # level, heading, text
        self._preamble = Passage()
        self._paragraph, self._paragraph_line = Passage(), 0
        self._labels: dict[str, Mentions] = defaultdict(dict)

    def read(self, block: Block) -> None:
        if isinstance(block, Heading):
            while self._sections and self._sections[-1][0] >= block.level:
                self._sections.pop()
            mentions = mentions_in(block.text)
            self._sections.append((block.level, Passage(mentions), Passage()))
            self._paragraph = Passage()
            self._share(mentions)
        elif isinstance(block, Sentence):
            self._read_sentence(block)
        else:
            self._read_table(block)
            self._paragraph = Passage()

    def setup_of(self, placed: _Placed) -> Setup:
        own, *around = placed.near
        return settle([own, self._labelled(placed.words), *around], placed.far)

    def _labelled(self, text: str) -> Passage:
        """What "Text: Qwen3-0.6B, 8 H100" says, for a row or sentence with the word "text"."""
        words = re.findall(r"[\w-]+", text[:300].lower())
        phrases = (" ".join(words[i : i + n]) for n in (1, 2, 3) for i in range(len(words)))
        return Passage(*(self._labels[each] for each in phrases if each in self._labels))

    def _read_sentence(self, sentence: Sentence) -> None:
        if sentence.line != self._paragraph_line:
            self._paragraph, self._paragraph_line = Passage(), sentence.line
        mentions, found = mentions_in(sentence.text), read_prose(sentence.text)
        is_result = any(each.quantity is not Quantity.STEP_TIME for each in found)
        self._paragraph.add(mentions)
        self._share(mentions, is_result=is_result)
        if is_result:
            own = Passage(mentions)
            for run in runs_in_prose(sentence.text, found):
                self.place(run, sentence.line, sentence.text, own)
        elif label := _LABEL.match(sentence.text):
            name = label[1].lower()
            if not _NOT_A_LABEL.fullmatch(name):
                self._labels[name] = merged([self._labels[name], mentions])

    def _read_table(self, table: Table) -> None:
        runs = runs_in_table(table)
        cells, in_row = None, {}
        for run in runs:
            if run.cells is not cells:
                cells, in_row = run.cells, merged(_in_cell(*cell) for cell in run.cells)
            mentions = merged([in_row, mentions_in(run.headers)])
            self._share(mentions, is_result=True)
            self.place(run, table.line, run.label, Passage(mentions))
        if not runs:  # it may list the set-up, down or across
            for row in (table.header, *table.rows):
                across = zip((header[:60] for header in table.header), row, strict=True)
                pairs = [(row[0], row[1])] if len(row) == 2 else []
                self._share(merged(mentions_in(_joined(*pair)) for pair in (*pairs, *across)))

    def _share(self, mentions: Mentions, *, is_result: bool = False) -> None:
        if is_result:
            mentions = {k: v for k, v in mentions.items() if k not in _OWN_FIELDS}
        self._whole.add(mentions)
        (self._sections[-1][2] if self._sections else self._preamble).add(mentions)

    def place(self, run: Run, line: int, words: str, own: Passage) -> None:
        around = [each for _, *passages in reversed(self._sections) for each in passages]
        near = (own, self._paragraph, *around[:1])
        far = (*(around[1:] or [self._preamble]), self._whole)
        self.placed.append(_Placed(run, line, words, near, far))


def _joined(header: str, cell: str) -> str:
    return f"{'GPUs' if _COUNT_HEADER.fullmatch(header) else header}: {cell}"


@lru_cache(maxsize=256)  # cells repeat down a column
def _in_cell(header: str, cell: str) -> Mentions:
    mentions = mentions_in(_joined(header, cell))
    if header.lower() in ("model", "model name") and cell and "model" not in mentions:
        mentions["model"] = {cell}
    # "16k" or "long context" may be a length, and so may a column that we cannot read.
    hints = r"\b\d{1,4}k\b|\b(?:long|short)(?:er)?\b|\bseq|\blen(?:gth)?\b|^[SLT]: "
    if "length" not in mentions and re.search(hints, _joined(header, cell), re.I):
        mentions["unexplained"] = {True}
    return mentions


def _with_lists_joined(document: Sequence[Block]) -> Iterator[Block]:
    """Items such as "TFLOP/s: 378" and "MFU: 38%", one under another, describe one run."""
    items: list[Sentence] = []
    seen: set[Quantity] = set()
    for block in (*document, None):
        quantity = _listed_quantity(block.text) if isinstance(block, Sentence) else None
        if items and (quantity is None or quantity in seen):
            yield Sentence(", ".join(item.text.rstrip(".") for item in items), items[0].line)
            items, seen = [], set()
        if quantity and isinstance(block, Sentence):
            items.append(block)
            seen.add(quantity)
        elif block:
            yield block


def _listed_quantity(text: str) -> Quantity | None:
    if len(text) > 80 or not (found := read_prose(text)):
        return None
    name = read_header(text[: found[0].figure.start] + " " + text[found[-1].figure.end :])
    return name[0].quantity if name and not name[1] else None
