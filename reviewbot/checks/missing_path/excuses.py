"""Why a path that the tree lacks may be no fault."""

import posixpath
import re

from reviewbot.checks.missing_path.mention import Mention, may_bind
from reviewbot.checks.missing_path.own_branch import is_own_branch
from reviewbot.checks.missing_path.spelling import PAGES
from reviewbot.lang.commands.pages import SAYS_OLD
from reviewbot.lang.data.documents import strings
from reviewbot.lang.ignores import ignoring_line
from reviewbot.lang.layout import (
    holds_commands,
    is_test_code,
    is_test_module,
    is_workflow_or_action,
)
from reviewbot.lang.locations import folders_above
from reviewbot.lang.python.tree import Tree
from reviewbot.repo import globs
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context

# In each, NAME is the file, a folder on the way to it that the tree lacks, or a variable for it.
_MAKES = (
    r"(?:(?<![-=\w])>|\s-[oOP]\s|--(?:out|save|dest|local.dir)[\w-]*[= ]|\b(?:tee|touch) (?:-a )?)"
    r"\s*\S*?NAME|\b(?:cp|mv|ln|rsync) +\S.* \S*?NAME\S*\s*(?:$|[;&|\\])"
    r"|\b(?:wget|curl|clone|tar|unzip|venv|mkdir|makedirs)\b.*NAME"
    r"""|NAME.*(?:\.write_|\.mkdir|\.touch|, ["'][wa]b?["'])|(?:write|dump|save)\w*\(.*NAME"""
)
_TELLS_TO_MAKE = (
    r"(?i:\b(?:creat|generat|writ|sav|produc|add|put|call|nam)(?:e|ed|es)?\b.{0,60})NAME"
)
_CI_MAKES = r"^ *path: *\S*NAME/?$|^\S*NAME:(?:\s|$)"  # an action's folder, or a target of make
_TESTS = (
    r"(?<!! )(?<![\w-])-[edfrsx] +\S*NAME\S* *(?:\]|&&|;)"
    r"|^(?!\s*assert (?!not)).*(?:(?:exists|isfile|isdir|hashFiles)\(.*NAME"
    r"|NAME.*\.(?:exists|is_file|is_dir)\()"
)
_FETCHES = re.compile(
    r"download-artifact|\bgit (checkout|switch|stash|reset) |(?m:^ +ref: *[\w/.-]+$)"
)
_SURVIVES = re.compile(r"\|\|(?! *(exit|return|die|\{))|^\s*(if|while|!|-[a-z]\w*) ")
_LEAVES_OUT = re.compile(
    r"(?i)exclu|ignor|omit|skip|deselect|redirect|legacy|(?<![a-z])(old|rm|outputs?)(?![a-z])|!\S*/"
)
_MAX_LINE = 300


def is_excused(context: Context, mention: Mention, place: str, is_gone: bool) -> bool:
    head, path = context.head, mention.site.path
    is_moved = is_gone and context.change.head_path(place) not in (None, place)
    if mention.branch:
        return not is_own_branch(context.review, *mention.branch)
    if is_moved and _is_listed_by_convention(context, path, place):
        return True
    # A file that was committed in spite of a pattern is no output.
    sought = [place] if place in mention.places else [place, *mention.places]  # its file moved
    is_ignored = any(_is_ignored(head, each) for each in sought)
    if is_ignored and not (is_gone and _is_ignored(context.base, place)):
        return True
    if mention.is_link:
        return False
    if path.endswith(PAGES) and (_says_old(head, mention) or _is_an_aside(head, mention)):
        return True
    if path.endswith(PAGES) and is_gone and _was_dead(context.base, mention, place):
        return True
    if mention.use == "names" and _is_common(mention, place):
        return True
    if mention.use in ("names", "points at") and _is_left_out(head, mention, is_moved):
        return True
    patterns = [_MAKES, _TESTS, *[_CI_MAKES] * holds_commands(path)]
    patterns += [_TELLS_TO_MAKE] * (path.endswith(PAGES) and not is_gone)
    if _has(head, mention, place, "|".join(patterns)):
        return True
    return not is_gone and _is_made_elsewhere(head, place)


def may_go_on(head: Snapshot, mention: Mention, place: str) -> bool:
    """Whether the file may get past the missing path, or fetch it in a way that is not followed."""
    path, line = mention.site
    first = mention.command.line if mention.command and mention.command.path == path else line
    command = re.match(r"(?:.*\\\n)*.*", "\n".join(head.lines(path)[first - 1 : first + 200]))
    is_asked_for = _has(head, mention, place, r"! +-[edfrsx] +\S*NAME")
    return is_asked_for or bool(
        (command and _SURVIVES.search(command[0])) or _FETCHES.search(head.text(path))
    )


def _is_ignored(snapshot: Snapshot, place: str) -> bool:
    name = posixpath.basename(place)
    forms = [place] if "." in name else [place, f"{place}/any"]
    return name.startswith(".env") or any(ignoring_line(Tree(snapshot), each) for each in forms)


def _says_old(head: Snapshot, mention: Mention) -> bool:
    path, line = mention.site
    above = head.lines(path)[: mention.command.line][-4:] if mention.command else []
    text = "\n".join([*above, *head.lines(path)[line - 1 : line]])
    return bool(SAYS_OLD.search(re.sub(r"(?<!\S)\S*/\S*", "", text)))


def _is_an_aside(head: Snapshot, mention: Mention) -> bool:
    path, line = mention.site
    aside = rf"\(e\.g\.,? `?{re.escape(mention.written)}`?\)"
    return bool(re.search(aside, "".join(head.lines(path)[line - 1 : line])))


def _was_dead(base: Snapshot, mention: Mention, place: str) -> bool:
    """Whether a dotted name goes on to something that the module already lacked."""
    stem = posixpath.basename(place).removesuffix(".py")
    member = mention.written.rpartition(f".{stem}.")[2].partition(".")[0]
    goes_on = mention.is_module and place.endswith(".py") and f".{stem}." in mention.written
    return goes_on and not may_bind(base, place, member)


def _is_common(mention: Mention, place: str) -> bool:
    """A name such as `config.yaml` or `data/` may be anyone's, unless its file stands beside it."""
    name = mention.written.strip("/")
    is_beside = posixpath.dirname(place) == posixpath.dirname(mention.site.path)
    is_code = mention.site.path.endswith(".py") and not mention.site.path.endswith("setup.py")
    is_plain = not re.search(r"[a-z0-9][-_][a-z0-9]|/", name) and not mention.is_module
    if is_code and is_test_code(mention.site.path) and "." not in mention.name:
        return True
    return is_plain and (is_code or not is_beside or "." not in name)


def _is_left_out(head: Snapshot, mention: Mention, is_moved: bool) -> bool:
    """Whether it is in a list of exceptions, or in a filter, where a stale entry does no harm."""
    path, line = mention.site
    if path.endswith(PAGES):
        return False
    *above, own = head.lines(path)[max(line - 300, 0) : line]
    depth = len(own) - len(own.lstrip(" -"))
    openers = (each for each in reversed(above) if len(each) - len(each.lstrip()) < depth)
    opener = next((each for each in openers if each.strip()[:1] not in ("", "#", "-")), "")
    if mention.use == "points at":  # a path that is built is mostly opened too
        return bool(re.match(r"(?i)\s*\w*(exclu|ignor|omit|skip)\w*(:.*)? = ", opener))
    if _LEAVES_OUT.search(f"{opener} {own}".replace(mention.written, "/")):
        return True
    is_filter = re.search(r"\b(paths|files|filters)\b", opener + own.partition(mention.written)[0])
    is_settings = path.startswith(".") and not is_workflow_or_action(path)
    return bool(is_filter or is_settings) and not is_moved


def _has(head: Snapshot, mention: Mention, place: str, pattern: str) -> bool:
    """Whether a line of the mention's own file matches."""
    path, line = mention.site
    lacking = [place, *(each for each in folders_above(place) if each not in head.folders)]
    names = [posixpath.basename(each) for each in lacking]
    lines = head.lines(path)
    names += re.findall(r"^\s*(?:export |local )?(\w+) ?=\s?\S*$", "".join(lines[line - 1 : line]))
    if mention.use == "copies":  # its copy often has the same name
        lines = lines[: line - 1]
    return _any_match(lines, pattern, names)


def _is_made_elsewhere(head: Snapshot, place: str) -> bool:
    name = posixpath.basename(place)
    hits = search(head, [name], ["*.py", "*.sh", "*Makefile", "*Dockerfile*"]).of(name)
    makers = (path for path in hits if not is_test_module(path))
    return any(_any_match(head.lines(path), _MAKES, [name]) for path in makers)


def _any_match(lines: list[str], pattern: str, names: list[str]) -> bool:
    one_of = rf"(?<![\w.-])(?:{'|'.join(map(re.escape, names))})(?![\w-])"
    naming = (line[:_MAX_LINE] for line in lines if any(name in line for name in names))
    return any(map(re.compile(pattern.replace("NAME", one_of)).search, naming))


def _is_listed_by_convention(context: Context, path: str, old: str) -> bool:
    """A `listed-in` convention reports that the moved file is not in this list."""
    new = context.change.head_path(old) or ""
    return any(
        each.get("kind") == "listed-in"
        and each.get("id") not in context.review.settings.ignore
        and globs.matches(path, strings(each.get("lists")))
        and globs.matches(new, strings(each.get("include")) or ["*"])
        and not globs.matches(new, strings(each.get("exclude")))
        for each in context.review.settings.conventions_on().values()
    )
