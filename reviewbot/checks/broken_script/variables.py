"""Variables that are read, and that nothing sets.

Any variable may come from the environment. So it takes evidence: it was set at the base, it is one
slip away from one that is set, or only another step of the workflow has it.
"""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from reviewbot.checks.broken_script.history import earlier, former_definition
from reviewbot.checks.broken_script.relatives import defined, provided, provided_by, sourced
from reviewbot.checks.broken_script.script import Script, scripts
from reviewbot.errors import Unreadable
from reviewbot.impact.flaws import Clue, Flaw
from reviewbot.lang.commands.kinds import kind_of, pathspecs
from reviewbot.lang.commands.yaml_files import is_gitlab
from reviewbot.lang.layout import is_action, is_workflow
from reviewbot.lang.python.mentions import is_near, words_of
from reviewbot.lang.shell.syntax import Parameter
from reviewbot.prose import code
from reviewbot.repo.change import Change
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

_FROM_OUTSIDE = re.compile(
    r"(SLURM|PBS|OMPI|GITHUB|RUNNER|CI|BASH|CONDA|CUDA|NCCL|HF|WANDB|AWS|XDG)_\w+"
    r"|\w*(TOKEN|_KEY|SECRET|PASSWORD|(?i:proxy))|(PYTHON|LD_LIBRARY_|LIBRARY_|C)?PATH|(OLD)?PWD"
    r"|HOME|USER|HOSTNAME|SHELL|TMPDIR|RANDOM|SECONDS|LINENO|REPLY|OPTARG|OPTIND|E?UID|PIPESTATUS"
    r"|VIRTUAL_ENV|(LOCAL_|NODE_)?RANK|WORLD_SIZE|MASTER_(ADDR|PORT)|IFS|CI|_"
)
_STRICT = re.compile(r"^[ \t]*set .*(-[a-z]*u|-o nounset)|^#!.* -[a-z]*u", re.MULTILINE)
_LABEL = re.compile(r"(?i)\s*(export )?\w*(run|exp|experiment|job)_?name=[\"']?[\w.]+-\S+\s*")
_MAX_NAMES = 100


class _Evidence(NamedTuple):
    reason: str
    fix: str
    clue: Clue | None
    meant: str | None = None


def flaws(change: Change, script: Script) -> Iterator[Flaw]:
    for name, read in list(_unset(script).items())[:_MAX_NAMES]:
        line = read.site.line if read.site else 1
        found = _evidence(change, script, read)
        if not found or _is_set_outside(change, script, name):
            continue
        fails = bool(_STRICT.search(script.text)) and "set +u" not in script.text and not read.index
        effect = "`set -u` stops the script: `unbound variable`" if fails else "it is empty"
        use = re.compile(rf"(\$\{{?){name}\b")
        is_only = found.meant and sum(each.name == name for each in script.reads) == 1
        yield Flaw(
            kind="unset",
            name=name,
            path=script.path,
            line=line,
            summary=f"{code(f'${name}')} is never set: {found.reason}.",
            clue=found.clue,
            effect=f"Unless the caller exports it, {effect}.",
            fix=found.fix,
            fails=fails and not any(each.name == found.meant for each in script.reads),
            is_slight=not fails and _is_only_in_labels(script, use),
            mended=use.sub(rf"\g<1>{found.meant}", script.line(line)) if is_only else None,
            group=f"{code(f'${name}')} is read, and never set.",
        )


def _is_only_in_labels(script: Script, use: re.Pattern[str]) -> bool:
    """Whether it is just one part of a run's name."""
    lines = filter(use.search, script.text.split("\n"))
    return all(_LABEL.fullmatch(line) for line in lines)


def _unset(script: Script) -> dict[str, Parameter]:
    """The first read of each name that neither it nor a file that it sources provides."""
    return script.snapshot.derive(_unset_reads, script)


def _unset_reads(snapshot: Snapshot, script: Script) -> dict[str, Parameter]:
    known = provided_by(script.text) | script.given
    known = known.union(*(provided(snapshot, path) for path in sourced(script).paths))
    found: dict[str, Parameter] = {}
    for read in script.reads if sourced(script).is_whole else ():
        if read.name.isidentifier() and not (
            read.name in known or _FROM_OUTSIDE.fullmatch(read.name)
        ):
            found.setdefault(read.name, read)
    return found


def _evidence(change: Change, script: Script, read: Parameter) -> _Evidence | None:
    name = read.name
    if any(name in _unset(old) for old in earlier(change, script)):
        return None  # it comes from outside, whatever new name looks like it
    if clue := former_definition(change, script, name):
        if misspelt := _misspelt(script, name):
            return misspelt
        if read.index == "@":  # an array that is gone just adds nothing
            return None
        gone = _Evidence("its definition is gone", "Restore it, or update this use.", clue)
        return _of_another_step(script, name) or gone
    return _misspelt(script, name) or _of_another_step(script, name)


def _misspelt(script: Script, name: str) -> _Evidence | None:
    for other in (*script.assignments, *sorted(script.given)):
        is_alike = is_near(name, other) or words_of(name) == words_of(other)
        if is_alike and other.isidentifier() and not _is_copy(script, other, name):
            at = script.assignments[other][0][0].line if other in script.assignments else None
            clue = Clue(f"{code(other)} is set here.", script.path, at) if at else None
            return _Evidence(f"the variable is {code(other)}", f"Write {code(other)}.", clue, other)
    return None


def _is_copy(script: Script, copy: str, name: str) -> bool:
    """`gpus=$GPUS` takes a value from outside on purpose."""
    return bool(re.search(rf"\b{copy}=.*\$\{{?{name}\b", script.text))


def _of_another_step(script: Script, name: str) -> _Evidence | None:
    if any(name in defined(other) for other in scripts(script.snapshot, script.path)):
        fix = "Set it in this step's `env`, or write it to `$GITHUB_ENV` in an earlier step."
        return _Evidence("only another step has it", fix, None)
    return None


def _is_set_outside(change: Change, script: Script, name: str) -> bool:
    """By a caller, an image, an earlier step, or a file that the definition has moved to."""
    snapshot = script.snapshot
    is_lost = former_definition(change, script, name) is not None
    if not script.is_file and _is_set_by_the_job(script, name):
        return True
    for path in search(snapshot, [name], pathspecs(snapshot)).paths:
        if path == script.path:
            continue
        if name not in provided(snapshot, path):
            if script.is_file and is_lost and _is_expected_by_a_sibling(change, script, path, name):
                return True
            continue
        if kind_of(snapshot, path) == "dockerfile" or path.endswith(".env"):
            return True
        text, is_ci = snapshot.text(path), is_workflow(path) or is_action(path) or is_gitlab(path)
        if is_workflow(script.path):
            if "GITHUB_ENV" in text and not is_workflow(path):
                return True
        elif is_ci or posixpath.basename(script.path) in text or _has_gained(change, path, name):
            return True
    return False


def _is_set_by_the_job(script: Script, name: str) -> bool:
    from reviewbot.lang.data.workflows.workflow import read_workflow

    workflow = read_workflow(script.snapshot, script.path)
    for job in workflow.jobs.values() if workflow else ():
        texts = [_exported(step.text) for step in job.steps]
        for setting in job.table("container").values():
            texts += (setting.text, *setting.fields)
        if name in provided_by("\n".join(texts)):
            return True
    return False


def _exported(step: str) -> str:
    """The part of a step that may name what it writes to `$GITHUB_ENV`."""
    named = re.findall(r"""echo ["']?(\w+)(?:=|<<).*GITHUB_ENV""", step)
    return " ".join(named) if len(named) == step.count("GITHUB_ENV") else step


def _is_expected_by_a_sibling(change: Change, script: Script, path: str, name: str) -> bool:
    """Where scripts of one folder take a name from outside, another may come to do so too."""
    if posixpath.dirname(path) != posixpath.dirname(script.path):
        return False
    with suppress(Unreadable):
        return any(name in _unset(each) for each in scripts(change.base, path))
    return False


def _has_gained(change: Change, path: str, name: str) -> bool:
    file = change.by_new_path.get(path)
    return file is not None and not (file.old_file and name in provided(change.base, file.old_file))
