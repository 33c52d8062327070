"""The change adds a violation of the repository's own `ruff check` or `ruff format` settings.

It reports what ruff finds in changed files at the head, and did not at the base. Where ruff runs,
and with which arguments, is read from pre-commit hooks, workflows and lint scripts, or else from
its settings.

The version that the base pins is taken from the cache or `PATH`, or else
[fetched](check.md#pinned-linters). Where it cannot be had, ours stands in with that version's
defaults, and the report says why. Formatting on which versions disagree is then listed as not
checked. A rule that may have grown since, which is most beyond `D`, `E`, `F` and `W`, gives only a
note.

### When it stays quiet

- The repository does not run ruff on the file, or runs it with `--exit-zero`.
- The violation was only moved or edited, or another rule reports it.

### Fix

`--fix` applies ruff's safe fixes, and formats the reported statements only.

### Settings

Name a run that only a script makes. It counts while that script mentions the tool. A run of `black`
only serves to lay out patches.

```toml
[[rules.lint.runs]]
command = "ruff check"
script = "ci/tidy.sh"
paths = ["/src/", "/tests/"]
```

### Limits

A command whose paths are computed is taken to cover all that its settings allow. Notebooks are not
checked, nor is a repository that uses another linter in place of ruff.
"""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from reviewbot.linters.options import LinterOptions, changed_settings, has_work
from reviewbot.model import Action, Severity
from reviewbot.prose import code, listing
from reviewbot.rule import Better, Context, Fault, step

if TYPE_CHECKING:
    from reviewbot.checks.lint.formatting import Unformatted
    from reviewbot.checks.lint.violations import Violation
    from reviewbot.linters.ruff import Diagnostic

SEVERITY: Severity = "warning"
silenced_by_files = changed_settings
_PLACES_SHOWN = 5
_FORMAT = "ruff format"
_TOLD_BETTER_BY = {
    "F821": "undefined-name",
    **dict.fromkeys(("F811", "F601", "F602", "PIE794"), "duplicate-definition"),
    **dict.fromkeys(("invalid-syntax", "F404", "F406", "F407", "F621", "F622"), "syntax-error"),
    **dict.fromkeys(("F701", "F702", "F704", "F706", "F707", "PLE0115", "PLE0117"), "syntax-error"),
    **dict.fromkeys(("PLE0118", "PLE1132", "PLE1142", "PLE1700", "PLE2514"), "syntax-error"),
}


class Options(LinterOptions):
    pass


def silenced_by_comment(comment: str, symbol: str | None) -> bool:
    """Taking any comment away can alter a layout, so only the formatter's own count for that."""
    for_format, for_check = re.search("fmt:|yapf:", comment), re.search("(?i)noqa|ruff:", comment)
    return bool({None: for_format or for_check, _FORMAT: for_format}.get(symbol, for_check))


def check(context: Context) -> Iterator[Fault]:
    if not has_work(context.change):
        return
    from reviewbot.checks.lint import formatting, violations
    from reviewbot.linters import others, sides

    sides.admit_untouched_files(context, "ruff", sides.stricter_settings(context, "ruff"))
    paths = sides.changed_sources(context)
    for violation in violations.new_violations(context, paths):
        yield _violation_fault(context, violation)
    for unformatted in formatting.newly_unformatted(context, paths):
        yield _format_fault(context, unformatted)
    sides.admit_what_did_not_run(context, others.CHECKERS, "linter")


def _better(diagnostic: "Diagnostic", scope: str) -> Better | None:
    """What the other rule lets pass still fails the repository's lint job, and stays here."""
    if (rule_id := _TOLD_BETTER_BY.get(diagnostic.code)) is None:
        return Better("slip", f"{diagnostic.code} {scope}")
    if rule_id == "syntax-error":  # a file has one, however many places are wrong
        return Better(rule_id)
    # Ruff marks a name, a key in its quotes, or a field's whole statement.
    name = re.match(r"""(["'])(.*)\1$|[\w.-]*""", diagnostic.marked)
    return Better(rule_id, name[2] or name[0]) if name else None


def _violation_fault(context: Context, violation: "Violation") -> Fault:
    from reviewbot.checks.lint.violations import whole_fixes, wording
    from reviewbot.linters.ruff import edits_of, is_steady

    job, path, diagnostics = violation.job, violation.path, violation.diagnostics
    first = diagnostics[0]
    message = " ".join(first.message.split())[:300].rstrip(".")
    where = f" in {code(violation.scope)}" if violation.scope else ""
    times = f" ({len(diagnostics)} times)" if len(diagnostics) > 1 else ""
    edits = tuple(edits_of(context.head, path, whole_fixes(diagnostics)))
    is_safe = violation.fix_is_confined and all(d.fix_is_safe for d in diagnostics if d.fix)
    advice = " ".join((first.fix_message or "Change the code so that ruff accepts it").split())
    reported = f"{job.tool} reports {first.code} here, and did not at the base."
    is_unsure = job.tool.stands_in and not is_steady(first.code)
    return Fault(
        path=path,
        line=first.line,
        symbol=f"{first.code} {violation.scope}: {wording(first)}",
        summary=f"ruff {first.code}{where}: {message}{times}.{job.doubt * is_unsure}",
        is_unsure=is_unsure,
        origin="introduced",
        evidence=[
            job.configured(),
            *(step(reported, context.head, path, d.line) for d in diagnostics[:_PLACES_SHOWN]),
        ],
        actions=[Action(text=f"{advice.rstrip('.')}.", edits=edits, safe=is_safe and bool(edits))],
        yields_to=_better(first, violation.scope),
    )


def _format_fault(context: Context, unformatted: "Unformatted") -> Fault:
    from reviewbot.linters.rewrites import describe

    job, path, rewrites = unformatted.job, unformatted.path, unformatted.rewrites
    last_line = len(context.head.lines(path))
    places = [(describe(each.lines), min(each.lines.start, last_line)) for each in rewrites]
    return Fault(
        path=path,
        line=places[0][1],
        symbol=_FORMAT,
        summary=f"`ruff format` would change {listing([lines for lines, _ in places], 3)}.",
        origin="introduced",
        evidence=[
            job.configured(),
            *(
                step(f"{job.tool} would reformat {lines}.", context.head, path, line)
                for lines, line in places[:_PLACES_SHOWN]
            ),
        ],
        actions=[
            Action(
                text="Format these lines with the repository's `ruff format`.",
                edits=tuple(each.edit(path) for each in rewrites) if unformatted.can_apply else (),
                safe=unformatted.can_apply,
            )
        ],
    )
