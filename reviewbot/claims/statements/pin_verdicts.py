"""Judge statements about submodules against the gitlinks and their history."""

import posixpath
import re
from collections.abc import Sequence
from functools import partial

from reviewbot.claims.statements.pins import CommitCount, PinStatement
from reviewbot.model import Claim, Place
from reviewbot.prose import code, count
from reviewbot.rule import Review
from reviewbot.submodules.bumps import Bump, bumps
from reviewbot.submodules.gitlinks import Gitlink, read_gitlinks

NOUN = r"(?:sub-?module|gitlink|pin)"
_FILLER = rf"(?:[ :(,]+(?:{NOUN}|pointer|commit|ref|sha|is|now|moves|goes|\w+ed))*[ :(,]*$"
_UNNAMED = re.compile(
    rf"(?:^|\b(?:the|its|(?:bump|update|move|advance|pin)[sd]?) )(?:sub-?module|gitlink){_FILLER}",
    re.I,
)


def judge_pins(statements: Sequence[PinStatement], review: Review) -> list[Claim]:
    tip, head = (
        read_gitlinks(side, review.repository_url, None)
        for side in (review.change.base_tip, review.change.head)
    )
    return list(filter(None, (judge_pin(each, bumps(review), tip, head) for each in statements)))


def judge_pin(
    statement: PinStatement, bumps: Sequence[Bump], tip: Sequence[Gitlink], head: Sequence[Gitlink]
) -> Claim | None:
    """`tip` holds the gitlinks of the base branch. None where no submodule is meant."""
    claim = partial(Claim, kind="submodule pin", text=statement.text, line=statement.line)
    moves = [(bump.old, bump.new) for bump in bumps if bump.new]
    moved = {new.path for _, new in moves}
    moves += [(link, link) for link in head if link.path not in moved]
    named = [move for move in moves if _is_subject(move[1], statement.subject)]
    if not named and _UNNAMED.search(statement.subject):
        named = [move for move in moves if move[1].path in moved] or moves

    def starts_right(old: Gitlink | None) -> bool:
        """The author may have looked at a base branch that has moved on."""
        pins = [old.pin, *(each.pin for each in tip if each.path == old.path)] if old else []
        return any(pin.startswith(statement.old or "") for pin in pins)

    def fit(move: tuple[Gitlink | None, Gitlink]) -> int:
        ends_right = move[1].pin.startswith(statement.new)
        return 2 * ends_right + bool(statement.old and starts_right(move[0]))

    candidates = named or [move for move in moves if fit(move) and move[1].path in moved]
    if not candidates:
        return None
    old, new = best = max(candidates, key=fit)
    if old is None:
        reason = f"The change adds {code(new.path)} at {code(new.pin[:9])}."
    elif old.pin == new.pin:
        reason = f"The change leaves {code(new.path)} at {code(new.pin[:9])}."
    else:
        reason = f"{code(new.path)} moves from {code(old.pin[:9])} to {code(new.pin[:9])}."
    place = Place(commit=new.pin, submodule=new.path, repository_url=new.web_url)
    claim = partial(claim, reason=reason, place=place)
    if fit(best) == (3 if statement.old else 2):
        return claim(verdict="verified", stated=statement.new)

    stated, right = (statement.old or "", old) if fit(best) == 2 else (statement.new, new)
    # A bare name may stand for the upstream of a fork, or for a package.
    is_gitlink = fit(best) or re.search(rf"\b{NOUN}\b", statement.subject, re.I)
    is_one = fit(best) or sum(move[1].parent is None for move in named) == 1 or len(named) == 1
    may_be_nested = new.path not in moved and any(b.relation_gap or b.nested_gap for b in bumps)
    is_sure = named and is_gitlink and is_one and statement.is_definite and not may_be_nested
    if is_sure and right and not stated.isdigit():
        return claim(verdict="refuted", stated=stated, correct=right.pin[: len(stated)])
    reason += " The statement may be about something else."
    return claim(verdict="unverified", stated=stated, reason=reason)


def judge_commit_count(statement: CommitCount, bumps: Sequence[Bump]) -> Claim | None:
    """None where the change moves no pin."""
    claim = partial(
        Claim,
        kind="commit count",
        text=statement.text,
        line=statement.line,
        stated=statement.stated,
    )
    moved = [bump for bump in bumps if bump.old and bump.new and bump.old.pin != bump.new.pin]
    named = [b for b in moved if re.search(_name(b.link), statement.subject, re.I)]
    candidates = named or [bump for bump in moved if bump.parent is None]
    if not candidates:
        return None
    counts = [(bump, _counts(bump, lost=statement.are_lost)) for bump in candidates]
    bump, numbers = next((each for each in counts if statement.number in each[1]), counts[0])
    if not numbers:
        why = bump.relation_gap.reason if bump.relation_gap else "its history is cut off"
        reason = f"The commits of {code(bump.path)} cannot be counted: {why}."
        return claim(verdict="unverified", reason=reason)
    has, lacks = ("old", "new") if statement.are_lost else ("new", "old")
    total = count(numbers[0], "commit")
    reason = f"The {has} pin of {code(bump.path)} has {total} that the {lacks} pin lacks."
    claim = partial(claim, place=bump.place(bump.link))
    if statement.number in numbers:
        if statement.number != numbers[0]:
            reason += " The figure leaves out merges, what they bring, or patches that were kept."
        return claim(verdict="verified", reason=reason)
    # With no submodule named, commits of the pull request's own branch may be meant.
    is_ours = named or numbers[0] or re.search(rf"\b({NOUN}|bump)", statement.subject, re.I)
    if len(counts) == 1 and is_ours and (statement.is_total or statement.number > numbers[0]):
        return claim(verdict="refuted", reason=reason, correct=total)
    return claim(verdict="unverified", reason=f"{reason} The figure may count something else.")


def _counts(bump: Bump, *, lost: bool) -> list[int]:
    """Each fair way to count, the plain one first. Empty where the history is not known."""
    total = bump.move.behind if lost else bump.move.ahead
    if total is None or not (bump.store and bump.old and bump.new):
        return []
    span = f"{bump.new.pin}..{bump.old.pin}" if lost else f"{bump.old.pin}..{bump.new.pin}"
    counts = [total]
    for way in ("--no-merges", "--first-parent"):
        counts.append(int(bump.store.git.text("rev-list", "--count", way, span, "--")))
    if lost and bump.commits:
        statuses = [commit.status for commit in bump.commits]
        counts += range(statuses.count("dropped"), len(statuses) - statuses.count("kept") + 1)
    return counts


def _is_subject(link: Gitlink, words: str) -> bool:
    return bool(re.search(_name(link) + _FILLER, words, re.I))


def _name(link: Gitlink) -> str:
    """A pattern for what people call it: its path, its folder or its repository."""
    names = {
        link.path,
        link.name,
        *(posixpath.basename(n) for n in (link.path, link.web_url or "")),
    }
    spelt = ("[-_ ]".join(map(re.escape, re.split("[-_ ]", name))) for name in names if name)
    return rf"(?<![\w-])(?:{'|'.join(sorted(spelt))})(?![\w-])"
