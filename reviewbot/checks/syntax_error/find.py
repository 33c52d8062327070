"""Files that a change leaves unable to parse or compile."""

from collections.abc import Iterator

from reviewbot.checks.syntax_error.sources import Source, error_in, read_source
from reviewbot.errors import Malformed
from reviewbot.lang.data.manifests import PROJECT_FILES
from reviewbot.model import Action
from reviewbot.prose import code
from reviewbot.repo.change import FileChange
from reviewbot.rule import Context, Fault, step

_READERS = {"Python": "Python", "shell": "`bash -n`"}


def syntax_errors(context: Context) -> Iterator[Fault]:
    compiled: list[Source] = []
    for file in context.change.files:
        if file.new_file and not context.is_excluded(file.new_file):
            with context.reading():
                if not (source := read_source(context.head, file.new_file)):
                    continue
                if source.language == "Python 2" and _was_python_3(context, file):
                    source = source._replace(language="Python")
                if error := error_in(source):
                    yield from _if_new(context, file, source, error)
                elif source.language == "Python":
                    compiled.append(source)
    if compiled or context.change.changed(*PROJECT_FILES):
        from reviewbot.checks.syntax_error.quoted_unions import quoted_unions
        from reviewbot.checks.syntax_error.too_new import too_new

        yield from too_new(context, compiled)
        yield from quoted_unions(context, compiled)


def _was_python_3(context: Context, file: FileChange) -> bool:
    """A `python2` shebang that the change adds does not stop Python 3 from importing the file."""
    before = read_source(context.base, file.old_file) if file.old_file else None
    return before is not None and before.language == "Python"


def _if_new(context: Context, file: FileChange, now: Source, error: Malformed) -> Iterator[Fault]:
    from reviewbot.checks.syntax_error.data import error_despite_comments
    from reviewbot.checks.syntax_error.samples import is_faulty_on_purpose
    from reviewbot.checks.syntax_error.templates import is_template

    before = read_source(context.base, file.old_file) if file.old_file else None
    if before and before.language != now.language:
        before = None
    if before and error_in(before):
        if before.language != "JSON" or not (remaining := error_despite_comments(before, now)):
            return
        error = remaining
    in_place = before if file.old_file == file.new_file else None
    if not (is_template(now, error, in_place) or is_faulty_on_purpose(now, in_place)):
        yield _fault(now, before, error)


def _fault(now: Source, before: Source | None, error: Malformed) -> Fault:
    verb = "compile" if now.language == "Python" else "parse"
    reader = _READERS.get(now.language, f"The {now.language} parser")
    message = code(error.message)
    line = error.line and min(error.line, now.text.rstrip("\n").count("\n") + 1)
    evidence = [step(f"{reader} refuses it: {message}.", now.snapshot, now.path, line)]
    if before:
        evidence.insert(0, step(f"At the base, it {verb}d.", before.snapshot, before.path))
    place = f"line {line}, or what is left open above it" if line else "the file"
    return Fault(
        path=now.path,
        line=line,
        symbol="syntax",
        summary=f"{code(now.path)} {f'no longer {verb}s' if before else f'does not {verb}'}: "
        f"{message}.",
        origin="introduced",
        evidence=evidence,
        actions=[Action(text=error.remedy or f"Correct {place}.")],
    )
