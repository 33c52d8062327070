"""Blocks of imports, as a file has them and as a sorter wants them."""

import ast
import re
import textwrap
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.lang.python.module import Module
from reviewbot.lang.python.syntax import parse
from reviewbot.linters.rewrites import Rewrite, cover, meet, rewrites
from reviewbot.prose import code


class Statement(NamedTuple):
    label: str  # `import a` or `from a import ...`
    names: tuple[str, ...]  # each as an import statement of its own
    after_blank: bool


class Block(NamedTuple):
    """Neighbouring imports, as they are and as the sorter wants them."""

    rewrite: Rewrite
    scope: str
    line: int  # of its first import
    actual: Sequence[Statement]
    wanted: Sequence[Statement]

    @property
    def misplaced(self) -> int:
        """The fewest names to move, and statements to merge or split."""
        rank = {name: n for n, name in enumerate(_names(self.wanted))}
        rising: list[int] = []  # the longest subsequence that is in order
        ranks = [rank[name] for name in _names(self.actual) if name in rank]
        for each in ranks:
            at = bisect_left(rising, each)
            rising[at : at + 1] = [each]
        return len(ranks) - len(rising) + abs(len(self.actual) - len(self.wanted))

    @property
    def rewraps_comments(self) -> bool:
        """Versions of both sorters disagree on how to wrap an import that has a comment."""
        old, new = (
            Counter(line for line in text.split("\n") if re.match(r"\s*[^\s#].*#", line))
            for text in (self.rewrite.old, self.rewrite.new)
        )
        return old != new

    @property
    def is_only_layout(self) -> bool:
        return self.actual == self.wanted

    @property
    def is_only_whitespace(self) -> bool:
        return "".join(self.rewrite.old.split()) == "".join(self.rewrite.new.split())

    @property
    def keeps_names(self) -> bool:
        return bool(self.actual) and set(_names(self.actual)) == set(_names(self.wanted))

    def complaint(self) -> str:
        """The first thing that is wrong with it."""
        labels = Counter(each.label for each in self.actual) - Counter(w.label for w in self.wanted)
        for have, want in zip(self.actual, self.wanted, strict=False):
            if have.label in labels and any(have.label == each.label for each in self.wanted):
                return f"{code(have.label)} appears more than once and should be merged"
            if have.label in labels:
                return f"{code(have.label)} should be split or merged"
            if have.label != want.label:
                return f"{code(want.label)} belongs above {code(have.label)}"
            for late, early in zip(have.names, want.names, strict=False):
                if late != early:
                    first, second = (code(name.partition("import ")[2]) for name in (early, late))
                    return f"{first} belongs before {second} in {code(have.label)}"
            if have.names != want.names:
                return f"the names in {code(have.label)} should be grouped differently"
        if labels:
            return f"{code(next(iter(labels)))} is repeated"
        for have, want in zip(self.actual, self.wanted, strict=False):
            if have.after_blank != want.after_blank:
                verb = "is needed" if want.after_blank else "does not belong"
                return f"a blank line {verb} before {code(have.label)}"
        if "".join(self.rewrite.changed_lines()).strip():
            return "the imports should be wrapped or spaced differently"
        return "the number of blank lines around the imports is wrong"


def changed_blocks(module: Module, sorted_text: str) -> list[Block]:
    groups = _neighbouring_imports(module)
    spans = [range(g[0].lineno, (g[-1].end_lineno or 0) + 1) for g in groups]

    def widen(lines: range) -> range:
        def is_next_to(span: range) -> bool:
            between = module.lines[
                min(span.stop, lines.stop) - 1 : max(span.start, lines.start) - 1
            ]
            return all(line.strip()[:1] in ("", "#") for line in between)

        first = bisect_right(spans, lines.start, key=lambda span: span.stop)
        stop = bisect_left(spans, lines.stop, key=lambda span: span.start)
        near = spans[max(first - 1, 0) : stop + 1]
        touched = [span for span in near if meet(span, lines)]
        return cover([lines, *(touched or [span for span in near if is_next_to(span)][:1])])

    starts, blocks = {group[0].lineno: group[0] for group in reversed(groups)}, []
    for rewrite in rewrites(module.source, sorted_text, widen):
        first = next((starts[line] for line in rewrite.lines if line in starts), None)
        scope = module.qualified_name(first) if first else ""
        line = first.lineno if first else min(rewrite.lines.start, len(module.lines))
        blocks.append(
            Block(rewrite, scope, line, _statements(rewrite.old), _statements(rewrite.new))
        )
    return blocks


def _neighbouring_imports(module: Module) -> list[list[ast.stmt]]:
    imports: list[ast.stmt] = sorted(module.import_statements(), key=lambda node: node.lineno)
    groups = [imports[:1]] if imports else []
    for above, node in pairwise(imports):
        between = module.lines[above.end_lineno : node.lineno - 1]
        if above.col_offset != node.col_offset or any(
            line.strip()[:1] not in ("", "#") for line in between
        ):
            groups.append([])
        groups[-1].append(node)
    return groups


def _statements(text: str) -> list[Statement]:
    # A comment may be indented less than the imports beside it.
    text = textwrap.dedent(re.sub(r"(?m)^[ \t]*#.*\n", "", text))
    try:
        body = parse("", text).body
    except Unreadable:
        return []
    statements: list[Statement] = []
    above = None
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [ast.unparse(alias) for alias in node.names]
            if isinstance(node, ast.Import):
                lead, shown = "import", ", ".join(names)
            else:
                lead, shown = f"from {'.' * node.level}{node.module or ''} import", "..."
            after_blank = above is not None and node.lineno > above + 1
            each = tuple(f"{lead} {name}" for name in names)
            statements.append(Statement(f"{lead} {shown}", each, after_blank))
            above = node.end_lineno
    return statements


def _names(statements: Sequence[Statement]) -> list[str]:
    return [name for statement in statements for name in statement.names]
