"""`reviewbot rules`"""

import sys
from pathlib import Path

import click

from reviewbot.cli.options import CONFIG, FOLDER, format_option
from reviewbot.cli.settings import settings_here
from reviewbot.conventions.loading import as_rule, conventions
from reviewbot.conventions.schema import Convention
from reviewbot.engine import catalogue
from reviewbot.errors import ReviewError
from reviewbot.prose import code
from reviewbot.render.escape import printable
from reviewbot.rule import Reporter


@click.command()
@click.argument("rule_id", metavar="[ID]", required=False)
@format_option("markdown", help="With markdown and no ID, print the whole manual.")
@click.option("--test", is_flag=True, help="Run the conventions' valid and invalid examples.")
@click.option("--repo", type=FOLDER, help="Include this repository's conventions.  [default: here]")
@CONFIG
def rules(
    rule_id: str | None, form: str, test: bool, repo: Path | None, config: Path | None
) -> None:
    """List the rules, print the manual of one, or test the conventions."""
    configuration, work_tree = settings_here(repo, config)
    known = catalogue.python_rules(work_tree)
    settings = configuration.settings
    declared = conventions(configuration, known, select=settings.conventions)
    known |= {each.id: as_rule(each) for each in declared}
    catalogue.require_known([rule_id] if rule_id else [], known, "rules")
    if test:
        chosen = [each for each in declared if rule_id in (None, each.id)]
        if rule_id and not chosen:
            raise ReviewError(f"{code(rule_id)} is written in Python, so it has no examples to run")
        sys.exit(0 if _test(chosen) else 1)
    if rule_id is not None:
        click.echo(_page(known[rule_id]))
    elif form == "markdown":
        click.echo(_manual(list(known.values())))
    else:
        width = max(map(len, known))
        off = settings.conventions.keys() - settings.conventions_on()
        for rule in known.values():
            state = "opt-in" if rule.id in off else rule.severity
            click.echo(f"{rule.id:{width}}  {state:7}  {_summary(rule)}")


def _test(declared: list[Convention]) -> bool:
    from reviewbot.engine.examples import run_examples

    outcomes = list(run_examples(declared))
    failures = [outcome for outcome in outcomes if outcome.failure]
    for each in failures:
        click.echo(printable(f"FAILED {each.convention}, {each.example}: {each.failure}"))
    for convention in declared:
        if not (convention.valid and convention.invalid):
            click.echo(f"{convention.id} lacks valid or invalid examples")
    click.echo(f"{len(outcomes) - len(failures)} passed, {len(failures)} failed")
    return not failures


def _summary(rule: Reporter) -> str:
    return rule.manual.partition("\n")[0]


def _page(rule: Reporter) -> str:
    return f"## {rule.id}\n\nDefault severity: {rule.severity}.\n\n{rule.manual}"


def _manual(rules: list[Reporter]) -> str:
    rows = (f"| [{r.id}](#{r.id}) | {r.severity} | {_summary(r)} |" for r in rules)
    table = "\n".join(["| Rule | Severity | Fires when |", "|---|---|---|", *rows])
    notice = "<!-- Generated from the rules' docstrings by `make docs`. -->"
    return "\n\n".join(["# Rules", notice, table, *map(_page, rules)])
