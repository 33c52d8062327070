"""`reviewbot rules`"""

import click

from reviewbot import catalogue
from reviewbot.rule import Rule


@click.command()
@click.argument("rule_id", metavar="[ID]", required=False)
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown"]),
    default="text",
    help="With markdown and no ID, print the whole manual.",
)
def rules(rule_id: str | None, form: str) -> None:
    """List the rules, or print the manual of one."""
    known = catalogue.built_in_rules()
    if rule_id is not None:
        catalogue.require_known([rule_id], known, "rules")
        click.echo(_page(known[rule_id]))
    elif form == "markdown":
        click.echo(_manual(list(known.values())))
    else:
        width = max(map(len, known))
        for rule in known.values():
            click.echo(f"{rule.id:{width}}  {rule.severity:7}  {_summary(rule)}")


def _summary(rule: Rule) -> str:
    return rule.manual.partition("\n")[0]


def _page(rule: Rule) -> str:
    return f"## {rule.id}\n\nDefault severity: {rule.severity}.\n\n{rule.manual}"


def _manual(rules: list[Rule]) -> str:
    rows = (f"| [{r.id}](#{r.id}) | {r.severity} | {_summary(r)} |" for r in rules)
    table = "\n".join(["| Rule | Severity | Fires when |", "|---|---|---|", *rows])
    notice = "<!-- Generated from the rules' docstrings by `make docs`. -->"
    return "\n\n".join(["# Rules", notice, table, *map(_page, rules)])
