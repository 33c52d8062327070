"""The summary: the verdict, what to do, and what the evidence shows. The rest is folded."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from reviewbot.model import Report
from reviewbot.prose import code, count
from reviewbot.render import coverage, evidence, outline, proof
from reviewbot.render.blocks import bullets, cite, folded, joined, link, numbered, place_of
from reviewbot.render.budget import Section, share_out, size
from reviewbot.render.claims import workings
from reviewbot.render.escape import harmless_in_a_log, inline
from reviewbot.render.outline import PLACES_IN_VIEW, Topic, Waiver

ID_DIGITS = 8  # of a fingerprint, which name a finding in a command
_LISTS = {  # the heading of each, and how many items stay in view
    "blocker": ("Merge blockers", 10),
    "warning": ("Warnings", 5),
    "note": ("Notes", 3),
    "heads-up": ("Rebase heads-ups", 5),
}
_GAPS_IN_VIEW = 5
_PLACES_FOLDED, _LINES_FOLDED = 20, 50  # more would crowd the proofs out of a comment
_NOTICE_BYTES = 300
_HOW_TO_DISMISS = (
    "A maintainer can set a finding aside: reply `/reviewbot dismiss <reason>` to its "
    "comment, or comment `/reviewbot dismiss <id> <reason>` on the pull request."
)


def render_markdown(report: Report) -> str:
    return harmless_in_a_log(Page(report).within(sys.maxsize)) + "\n"


@dataclass(frozen=True)
class Page:
    report: Report
    threads: Mapping[str, str] = field(default_factory=dict)  # addresses, by fingerprint
    can_dismiss: bool = False
    notes: Sequence[str] = ()  # plain text
    ci: str = ""  # a sentence, which stands before any text that could pass for it

    def within(self, limit: int) -> str:
        """In so many bytes. The items' proofs give way first."""
        limit -= _NOTICE_BYTES
        bare = list(self._sections({}))
        room, proofs, cut = limit - size(joined(each.text() for each in bare)), {}, 0
        for index, topic in enumerate(self._topics):
            if any(each.fingerprint not in self.threads for each in topic.findings):
                text = self._proof(topic)
                if (cost := size(text) + 8 * (text.count("\n") + 1)) <= room:  # with its indent
                    proofs[index], room = text, room - cost
                else:
                    cut += 1
        whole = (each.text() for each in self._sections(proofs))
        notice = (
            f"_Cut to fit GitHub's size limit: the details of {count(cut, 'finding')}. "
            "`reviewbot check --pr <this pull request's address>` prints them all._"
        )
        return joined([joined(whole) if proofs else share_out(bare, limit), notice * bool(cut)])

    @cached_property
    def _topics(self) -> list[Topic]:
        return outline.topics(self.report)

    def _sections(self, proofs: Mapping[int, str]) -> Iterator[Section]:
        report = self.report
        yield Section([f"## reviewbot: {outline.headline(report)}", inline(self.ci)])
        if report.is_incomplete:
            yield Section(list(self._what_it_lacks()))
        yield from self._lists(proofs)
        if report.waived:
            yield Section(["### Waived", bullets(map(self._waiver, outline.waivers(report)))])
        yield Section(evidence.what_it_shows(report))
        if gaps := coverage.gaps(gap for gap in report.not_checked if not gap.blocks):
            shown, rest = _split(list(map(inline, gaps)), _GAPS_IN_VIEW)
            yield Section(["### Not checked", bullets(shown)])
            yield Section([bullets(rest)], f"{len(rest)} more")
        yield Section(list(map(inline, self.notes)))
        yield Section([b for run in report.runs for b in evidence.what_ran(run)], "What we ran")
        shown, rest = _split(list(map(inline, workings(report))), _LINES_FOLDED)
        more = f"`reviewbot check --verbose` lists {len(rest)} more." * bool(rest)
        yield Section([bullets(shown), more], "Each claim, with its working")
        can_dismiss = self.can_dismiss and any(e.severity == "blocker" for e in report.findings)
        yield Section(
            [bullets(map(inline, coverage.small_print(report))), _HOW_TO_DISMISS * can_dismiss],
            "How it was checked" + ", and how to dismiss a finding" * can_dismiss,
        )

    def _what_it_lacks(self) -> Iterator[str]:
        blocking = [gap for gap in self.report.not_checked if gap.blocks]
        yield "### Why the review is incomplete"
        yield bullets(map(inline, coverage.gaps(blocking)))
        if not self.can_dismiss:
            return
        if files := {gap.fingerprint: gap.path for gap in blocking if gap.fingerprint}:
            yield "A maintainer can let a file through with `/reviewbot dismiss <id> <reason>`:"
            yield bullets(
                f"{inline(code(path))} · id `{name[:ID_DIGITS]}`" for name, path in files.items()
            )
        if any(gap.fingerprint is None for gap in blocking):
            yield "Re-run the check to try again."

    def _lists(self, proofs: Mapping[int, str]) -> Iterator[Section]:
        items: dict[str, list[str]] = {kind: [] for kind in _LISTS}
        for index, topic in enumerate(self._topics):
            is_apart = topic.is_heads_up and topic.first.severity != "blocker"
            item = f"{self._item(topic)}\n{proofs.get(index, '')}".rstrip("\n")
            items["heads-up" if is_apart else topic.first.severity].append(item)
        start = 1
        for kind, (heading, most) in _LISTS.items():
            shown, rest = _split(items[kind], most)
            if shown:
                note = outline.HEADS_UP_NOTE * (kind == "heads-up")
                yield Section([f"### {heading}", note, numbered(shown, start)])
                yield Section([numbered(rest, start + len(shown))], f"{len(rest)} more {kind}s")
            start += len(items[kind])

    def _item(self, topic: Topic) -> str:
        """One line: what is wrong, where, and the first thing to do."""
        first, actions = topic.first, topic.actions
        text = f"Model-written, {first.proof}: " * bool(first.written_by) + inline(topic.summary)
        if not topic.is_group:
            text += cite(self.report, place_of(first))
        elif first.path and not (topic.is_conflict or topic.is_lint):
            text += f" ({link(self.report, place_of(first))} and {len(topic.findings) - 1} more)"
        threads = filter(None, (self.threads.get(each.fingerprint) for each in topic.findings))
        if thread := next(threads, None):
            text += f" · [comment]({thread})"
        if self.can_dismiss and first.severity == "blocker":
            text += f" · id `{first.fingerprint[:ID_DIGITS]}`"
        if actions:
            advice = proof.advice(actions[0])
            text += f"<br>**Fix{f' 1 of {len(actions)}' * (len(actions) > 1)}:** "
            text += f"{advice[:-1]}." if advice.endswith(":") else advice
        return text

    def _proof(self, topic: Topic) -> str:
        """For an item that has no inline comment to hold it."""
        report, actions = self.report, topic.actions
        has_more = len(actions) > 1 or any(each.edits or each.command for each in actions)
        if topic.is_lint and topic.is_group:
            return folded("The problems", joined(proof.places(report, topic, _LINES_FOLDED)))
        places = ["Where:" * topic.is_group, *proof.places(report, topic, _PLACES_FOLDED)]
        rules = f"Rule: {', '.join(topic.rules)}."
        blocks = [*proof.proof(report, topic), *places, *(proof.fixes(topic) if has_more else ())]
        return folded("Evidence" + " and fix" * has_more, joined([*blocks, rules]))

    def _waiver(self, waiver: Waiver) -> str:
        topic, first = waiver
        reason = f": {inline(code(first.reason))}" if first.reason else "."
        where = link(self.report, first.place)
        how = f"waived by {outline.WAIVERS[first.source]} ({where})"
        if first.by:
            how = f"dismissed by {inline(code(first.by))} at {where}"
        what = f"This {topic.first.rule} {topic.first.severity}"
        places = joined(proof.places(self.report, topic, PLACES_IN_VIEW))
        return f"{inline(topic.summary)} {what} is {how}{reason}\n{places}".rstrip("\n")


def _split(items: list[str], most: int) -> tuple[list[str], list[str]]:
    """Those in view, and those to fold. To fold only one would save no room."""
    return (items, []) if len(items) <= most + 1 else (items[:most], items[most:])
