"""`--fix`: try the safe edits on a copy of the working tree, and write those that do no harm."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from reviewbot.config import Configuration
from reviewbot.engine.review import Request, opened, review, review_change
from reviewbot.errors import ReviewError, Unreadable
from reviewbot.lang.python.syntax import parse
from reviewbot.model import Edit, Finding, Report
from reviewbot.prose import code, split_lines
from reviewbot.repo.change import Change
from reviewbot.repo.edits import apply_edits, reach, rewrite
from reviewbot.repo.snapshot import Snapshot, with_texts
from reviewbot.repo.text import decode
from reviewbot.rule import Reporter

# One fix can call for another: an added import must then be sorted.
_MAX_ROUNDS = 10
_WORD = re.compile(r"\b(?![a-zA-Z]{1,2}['\"])\w+")  # but not a string's prefix


@dataclass
class Fixes:
    report: Report  # of the tree as it is afterwards
    applied: list[Finding] = field(default_factory=list)
    refused: list[tuple[Finding, str]] = field(default_factory=list)  # with the reason


@dataclass
class _Attempt:
    """Some of the fixes, made to a copy."""

    change: Change
    applied: list[Finding] = field(default_factory=list)
    refused: dict[str, tuple[Finding, str]] = field(default_factory=dict)  # by fingerprint
    rounds: dict[str, list[list[Edit]]] = field(default_factory=lambda: defaultdict(list))


def review_and_fix(request: Request) -> Fixes:
    if request.head is not None:
        raise ReviewError("--fix edits the working tree, so it cannot be used with --head")
    with opened(request) as (change, configuration, rules):
        # The model is asked once, about what is left.
        fixer = _Fixer(change, replace(request, ai=None), configuration, rules)
        attempt = fixer.best_attempt()
        fixes = Fixes(fixer.first, refused=list(attempt.refused.values()))
        for path, rounds in attempt.rounds.items():
            findings = [each for each in attempt.applied if _edits(each)[0].path == path]
            try:
                rewrite(change.head, path, rounds)
                fixes.applied += findings
            except (OSError, ValueError, Unreadable) as error:
                why = error.reason if isinstance(error, Unreadable) else str(error)
                fixes.refused += [(finding, why) for finding in findings]
    if fixes.applied or request.ai:
        fixes.report = review(request)
    return fixes


@dataclass
class _Fixer:
    change: Change
    request: Request
    configuration: Configuration
    rules: Mapping[str, Reporter]

    @cached_property
    def first(self) -> Report:
        return self._review(self.change)

    def best_attempt(self) -> _Attempt:
        """All the fixes, less those that bring a finding. They are sought by halves."""
        best, harmful = _Attempt(self.change), {}
        kept: list[Finding] = []
        waiting = [[finding for finding in self.first.findings if _edits(finding)]]
        while waiting:
            batch = waiting.pop()
            attempt = self._attempt([*kept, *batch])
            if not (harm := self._harm(attempt)):
                best, kept = attempt, [*kept, *batch]
            elif len(batch) == 1:
                harmful[batch[0].fingerprint] = batch[0], harm
            else:
                waiting += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
        best.refused |= harmful
        return best

    def _attempt(self, chosen: Sequence[Finding]) -> _Attempt:
        """Those fixes, and then those of the findings that they bring."""
        attempt, report = _Attempt(self.change), self.first
        unwanted = {f.fingerprint for f in report.findings} - {f.fingerprint for f in chosen}
        for _ in range(_MAX_ROUNDS):
            due = [each for each in report.findings if each.fingerprint not in unwanted]
            if not (texts := self._round(attempt, due)):
                break
            attempt.change = replace(self.change, head=with_texts(attempt.change.head, texts))
            report = self._review(attempt.change)
        return attempt

    def _round(self, attempt: _Attempt, findings: Sequence[Finding]) -> dict[str, str]:
        """The texts after the fixes that do not touch each other."""
        chosen: dict[str, list[Finding]] = defaultdict(list)
        taken: set[Edit] = set()
        touched: set[tuple[str, int]] = set()
        for finding in findings:
            if not (edits := _edits(finding)) or finding.fingerprint in attempt.refused:
                continue
            lines = {(e.path, line) for e in edits if e not in taken for line in reach(e)}
            if touched.isdisjoint(lines):
                chosen[edits[0].path].append(finding)
                taken.update(edits)
                touched |= lines
        texts = {}
        for path, own in chosen.items():
            if applied := self._fitting(attempt, path, [], own):
                attempt.applied += applied
                attempt.rounds[path].append(_all_edits(applied))
                texts[path] = apply_edits(attempt.change.head.text(path), _all_edits(applied))
        return texts

    def _fitting(
        self, attempt: _Attempt, path: str, kept: list[Finding], batch: list[Finding]
    ) -> list[Finding]:
        """`kept`, and those of a batch that go with them. The others are sought by halves."""
        try:
            for edits in dict.fromkeys(map(_edits, batch)):
                self._require_no_loss(path, edits)
            text = apply_edits(attempt.change.head.text(path), _all_edits(kept + batch))
            if path.endswith((".py", ".pyi")):
                parse(path, text)
        except (ValueError, Unreadable) as error:
            if half := len(batch) // 2:
                kept = self._fitting(attempt, path, kept, batch[:half])
                return self._fitting(attempt, path, kept, batch[half:])
            why = error.reason if isinstance(error, Unreadable) else str(error)
            attempt.refused[batch[0].fingerprint] = batch[0], why
            return kept
        return kept + batch

    def _require_no_loss(self, path: str, edits: Sequence[Edit]) -> None:
        """A rewrite keeps what the code meant. A deletion must be one that git can undo."""
        old, new = (_words(texts) for texts in zip(*((e.old, e.new) for e in edits), strict=True))
        if old - new and new - {"pass"} <= old:
            unheld = self.change.head.derive(_not_in_git, path, self.change.base_path(path) or path)
            for line in (line for edit in edits for line in split_lines(edit.old)):
                if line in unheld and _words([line]) & (old - new):
                    raise ValueError(
                        f"it would cut {code(line)}, which git does not hold: `git add` first"
                    )

    def _harm(self, attempt: _Attempt) -> str | None:
        if not attempt.applied:
            return None
        before, after = self._all_at_first, self._review_all(attempt.change)
        known = {finding.fingerprint for finding in _found(before)}
        for finding in _found(after):
            if finding.fingerprint in attempt.refused and finding.fingerprint not in known:
                return attempt.refused[finding.fingerprint][1]  # why its own fix cannot follow
            if finding.fingerprint not in known:
                return f"it would bring a new finding: {finding.summary.rstrip('.')}"
        if self.first.is_incomplete or any(
            g.blocks and not g.fingerprint for g in after.not_checked
        ):
            return "the review is incomplete, so nothing shows that the fix is harmless"
        return None

    @cached_property
    def _all_at_first(self) -> Report:
        return self._review_all(self.change)

    def _review(self, change: Change) -> Report:
        return review_change(change, self.request, self.configuration, self.rules)

    def _review_all(self, change: Change) -> Report:
        """With every rule that can block, and in every path, whatever the settings leave out."""
        off = set(self.first.disabled)
        wanted = [r.id for r in self.rules.values() if r.id not in off or r.severity == "blocker"]
        request = replace(self.request, select=wanted, ignore=())
        settings = self.configuration.settings
        tables = {rule: {**table, "exclude": ()} for rule, table in settings.rules.items()}
        settings = settings.model_copy(update={"exclude": (), "rules": tables})
        configuration = replace(self.configuration, settings=settings)
        return review_change(change, request, configuration, self.rules)


def _edits(finding: Finding) -> tuple[Edit, ...]:
    """A fix is written whole or not at all, which one file at a time can promise."""
    edits = next((each.edits for each in finding.actions if each.safe and each.edits), ())
    return edits if len({edit.path for edit in edits}) == 1 else ()


def _all_edits(findings: Sequence[Finding]) -> list[Edit]:
    return list(dict.fromkeys(edit for finding in findings for edit in _edits(finding)))


def _not_in_git(head: Snapshot, path: str, old_path: str) -> set[str]:
    """Its lines that neither the index nor the last commit holds, under either name."""
    git, names = head.repository.git, {path, old_path}
    blobs = (git.attempt("cat-file", "blob", f"{at}:{n}") for at in (":0", "HEAD") for n in names)
    texts = (decode(path, blob.stdout) for blob in blobs if blob.returncode == 0)
    return set(split_lines(head.text(path))).difference(*map(split_lines, texts))


def _found(report: Report) -> list[Finding]:
    return [*report.findings, *(each.finding for each in report.waived)]


def _words(texts: Collection[str]) -> set[str]:
    return {word for text in texts for word in _WORD.findall(text)}
