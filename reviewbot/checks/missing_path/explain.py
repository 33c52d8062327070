"""Tell each missing path, with its cause and its remedy."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from reviewbot.checks.missing_path.excuses import may_go_on
from reviewbot.checks.missing_path.find import Missing, is_added
from reviewbot.checks.missing_path.in_python import is_in_a_message
from reviewbot.checks.missing_path.mention import FATAL, Mention
from reviewbot.checks.missing_path.repair import edits_for, is_same_file
from reviewbot.checks.missing_path.signs import lookalike
from reviewbot.checks.missing_path.spelling import PAGES, ending_in, tail_of
from reviewbot.impact.moves import fate_of, lost_path, outermost, parts_of, successor
from reviewbot.lang.commands.kinds import kind_of
from reviewbot.lang.commands.yaml_files import is_gitlab
from reviewbot.model import Action, Place, Severity, Step
from reviewbot.prose import code, listing
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Better, Context, Fault, step

# A model's card, or the like, is written for a catalogue and read there.
_CARD = re.compile(r"(?i)(model|data(set)?|skill)[-_]?card\.md$")
_ASIDE = re.compile(r"(?<!\S)\(([^()]*)\)")
_POINTS = re.compile(r"(?i)\b(see|refer|read|use|run)\b")
_PRIVATE = r"\S* \((?i:internal|private)( note| doc| link| only)?\)"
_RANK = (None, "warning", "note")
_OUTCOMES = {
    "runs": "The command stops with `No such file or directory`.",
    "needs": "The command stops, since it cannot read that path.",
    "enters": "There is no such folder to run in.",
    "copies": "The copy fails, since its source is not found.",
    "installs": "The installed entry point raises `ModuleNotFoundError`.",
    "includes": "The page is built without it.",
    "links to": "The link is dead.",
    "lists": "The entry leads nowhere.",
}


def faults(context: Context, found: Iterable[Missing]) -> Iterator[Fault]:
    """One for each file and missing path."""
    by_file: dict[tuple[str, str], list[Missing]] = {}
    for each in found:
        by_file.setdefault((each.mention.site.path, each.place), []).append(each)
    for own in by_file.values():
        with context.reading():
            own.sort(key=lambda each: (_RANK.index(_severity(context, each)), each.mention.site))
            yield _fault(context, own)


def _severity(context: Context, missing: Missing) -> Severity | None:
    if _will_fail(context.head, missing):
        return None
    mention, path = missing.mention, missing.mention.site.path
    is_own_old_name = context.change.base_path(path) == missing.place and not mention.is_sure
    is_new = not (missing.is_gone or missing.led_to)
    # No reader follows or runs what a page only names.
    is_illustration = is_new and path.endswith(PAGES) and mention.use == "names"
    is_on_card = mention.is_link and _CARD.search(path)
    is_in_skill = posixpath.basename(path) == "SKILL.md" and not mention.command
    is_slight = is_own_old_name or is_illustration or is_on_card or is_in_skill
    is_slight = is_slight or _is_an_aside(context.head, mention)
    return "note" if is_slight or _is_still_findable(context.head, missing) else "warning"


def _is_an_aside(head: Snapshot, mention: Mention) -> bool:
    """Whether prose names it in brackets that do not send the reader there, or calls it private."""
    path, line = mention.site
    if mention.is_link:
        return bool(re.search(re.escape(mention.written) + _PRIVATE, head.lines(path)[line - 1]))
    if not (path.endswith(PAGES) and mention.use == "names"):
        return False
    asides = _ASIDE.findall(head.lines(path)[line - 1])
    return any(mention.written in each and not _POINTS.search(each) for each in asides)


def _is_still_findable(head: Snapshot, missing: Missing) -> bool:
    """Whether a message of Python's points to a page that has only changed its format."""
    stem, suffix = posixpath.splitext(missing.place)
    is_there = suffix in PAGES and any(stem + each in head.entries for each in PAGES)
    return is_there and is_in_a_message(head, missing.mention)


def _will_fail(head: Snapshot, missing: Missing) -> bool:
    mention, path = missing.mention, missing.mention.site.path
    kind = kind_of(head, path)
    # In other YAML and in Python, it is not known what becomes of a command.
    is_run = kind not in ("yaml", "python") or is_gitlab(path) or mention.use == "installs"
    if not (is_run and mention.use in FATAL and mention.is_sure and mention.is_placed):
        return False
    if mention.is_module and not ending_in(head, mention.written.partition(".")[0]):
        return False  # a package that has left the tree may be installed instead
    is_proven = missing.is_gone or missing.led_to or missing.removed_by
    is_sure = bool(is_proven) or _is_plainly_ours(head, mention, missing.place)
    return is_sure and not may_go_on(head, mention, missing.place)


def _is_plainly_ours(head: Snapshot, mention: Mention, place: str) -> bool:
    """A script may also be meant for another project, which has a `tools/` too."""
    folder = posixpath.dirname(place)
    if mention.use not in ("runs", "installs") or folder not in head.folders:
        return False
    is_placed = mention.is_module or mention.footing == "fixed"
    return is_placed or "/" in folder or bool(lookalike(head, place))


def _fault(context: Context, own: Sequence[Missing]) -> Fault:
    head, first = context.head, own[0]
    mention, place = first.mention, first.place
    path, line = mention.site
    what = f"the module {code(mention.written)}" if mention.is_module else code(mention.written)
    fate, group, cause = _cause(context, first)
    outcome = _OUTCOMES.get(mention.use, "Nothing is there.")
    if mention.is_module and mention.use == "runs":
        outcome = "Python stops with `No module named`."
    evidence = [cause, step(outcome, head, path, line)]
    if mention.moved_by and mention.start is not None:
        folder = code(f"{mention.start}/") if mention.start else "the repository's root"
        evidence.insert(0, step(f"The command runs from {folder}.", head, *mention.moved_by))
    sites = dict.fromkeys(each.mention.site for each in own)
    evidence += (step("It is named here too.", head, *site) for site in list(sites)[1:6])
    is_parent = place.endswith((".yaml", ".yml")) and not mention.command
    return Fault(
        path=path,
        line=line,
        symbol=place,
        severity=_severity(context, first),
        summary=f"{code(posixpath.basename(path))} {mention.use} {what}, {fate}.",
        origin="introduced" if is_added(context.change, mention) else "made-stale",
        evidence=evidence,
        actions=[_action(context, own)],
        group=group,
        yields_to=Better("inherited-config", "defaults") if is_parent else None,
    )


def _cause(context: Context, missing: Missing) -> tuple[str, str, Step]:
    """The end of the summary, the sentence for all with that cause, and the evidence of it."""
    place, path = missing.place, missing.mention.site.path
    if missing.is_gone:
        top, group = outermost(context.change, place), lost_path(context.change, place)
        text = f"{context.words.at_base}, the tree has {code(top)}."
        fate = f"which this change {fate_of(context.change, place)}"
        return fate, group, step(text, context.base, top)
    if missing.led_to:
        old = context.change.base_path(path) or path
        text = f"{context.words.at_base}, the same line led to {code(missing.led_to)}."
        group = f"The relative paths of {code(path)} are now read from another folder."
        fate = f"which now means {code(place)}, and that is not there"
        return fate, group, step(text, context.base, old)
    fate = "which the tree lacks"
    if missing.mention.is_module and missing.mention.use in FATAL:  # its package may be lacking too
        whole = missing.mention.written.replace(".", "/") + ".py"
        inside = (p for p in missing.mention.places if p.startswith(place.removesuffix(".py")))
        place = next((each for each in inside if each.endswith(whole)), place)
    if place != missing.mention.written:
        fate = f"but the tree has no {code(place)}"
    cause = Step(text=f"{context.words.at_head}, the tree has no {code(place)}.")
    if commit := missing.removed_by:
        cause = Step(text=f"An earlier commit removed {code(place)}.", place=Place(commit=commit))
    if missing.mention.is_link:
        return fate, f"New links in {code(path)} lead nowhere.", cause
    return fate, f"This change names {code(place)}, which the tree lacks.", cause


def _action(context: Context, own: Sequence[Missing]) -> Action:
    change, first = context.change, own[0]
    old = first.led_to or first.place
    is_known = first.is_gone or bool(first.led_to)
    if is_known:
        new = successor(change, old)
        parts = listing([code(each) for each in parts_of(change, old)], 3)
        hint = f" It may be among {parts}." if parts else ""
        text = "Write the new path." if new else f"Name what replaces it, or drop this.{hint}"
    else:
        alike = ending_in(context.head, tail_of(first.mention.written))
        new = alike[0] if len(alike) == 1 else lookalike(context.head, old)
        is_beside = new and posixpath.dirname(new) == posixpath.dirname(old)
        if new and not (alike or is_beside or first.removed_by):
            return Action(text=f"Add the file, or name one that exists, such as {code(new)}.")
        text = f"Did you mean {code(new)}?" if new else "Add the file, or name one that exists."
    if not new:
        return Action(text=text)
    edits = edits_for(context.head, [each.mention for each in own], old, new)
    is_safe = is_known and is_same_file(change, old, new)
    return Action(text=text, edits=edits, safe=bool(edits) and is_safe, whole=bool(edits))
