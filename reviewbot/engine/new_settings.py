"""Settings that a change commits and that would stop every review once it is merged."""

from collections.abc import Iterator

from reviewbot.config import SETTINGS_FILE
from reviewbot.config.files import commits_settings, load_settings
from reviewbot.engine import catalogue
from reviewbot.errors import Damaged, Failure, ReviewError
from reviewbot.model import Action, Step
from reviewbot.prose import code
from reviewbot.rule import Better, Context, Fault


def invalid_settings(context: Context) -> Iterator[Fault]:
    """`context` is that of `syntax-error`, under which it is reported."""
    if not commits_settings(context.change):
        return
    try:
        configuration = load_settings(context.head, None)
        known = catalogue.all_rules(configuration, context.change.repository.work_tree)
        catalogue.choose(known, configuration, None, (), has_jobs=False)
        if configuration.settings.job:
            from reviewbot.runs.loading import read_jobs

            read_jobs(configuration)
    except (Damaged, Failure):
        raise
    except ReviewError as error:
        path = SETTINGS_FILE if SETTINGS_FILE in context.head.entries else "pyproject.toml"
        yield Fault(
            path=path,
            line=None,
            symbol="settings",
            summary=f"{code(path)} holds settings that reviewbot refuses.",
            origin="introduced",
            evidence=[
                *(Step(text=line) for line in str(error).split("\n")[:5]),
                Step(text="Once they are merged, every review stops, even that of the mend."),
            ],
            actions=[Action(text="Correct them.", command=f"reviewbot rules --config {path}")],
            yields_to=Better(context.rule_id, "syntax"),
        )
