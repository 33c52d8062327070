"""`reviewbot golden`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from reviewbot.cli.options import FILE, format_option

if TYPE_CHECKING:
    from reviewbot.golden.case import Case
    from reviewbot.golden.compare import Comparison
    from reviewbot.golden.recording import Recording

_RECORDING = click.Path(exists=True, path_type=Path)


def _limits(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, float]:
    limits = {}
    for each in given:
        metric, _equals, limit = each.rpartition("=")
        try:
            limits[metric or "*"] = float(limit)
        except ValueError:
            raise click.BadParameter(f"{each!r} is not NUMBER or METRIC=NUMBER") from None
    return limits


@click.group()
def golden() -> None:
    """Judge the metrics of a training or inference run."""


@golden.command()
@click.argument("golden_path", metavar="GOLDEN", type=_RECORDING)
@click.argument("actual_path", metavar="ACTUAL", type=_RECORDING)
@click.option(
    "--metric",
    "metrics",
    metavar="NAME",
    multiple=True,
    help="Compare only these; * is a wildcard. May be repeated.",
)
@click.option("--exact", is_flag=True, help="Allow no difference, except in timings and memory.")
@click.option(
    "--rtol",
    metavar="[METRIC=]X",
    multiple=True,
    callback=_limits,
    help="Relative tolerance. May be repeated.",
)
@click.option(
    "--atol",
    metavar="[METRIC=]X",
    multiple=True,
    callback=_limits,
    help="Absolute tolerance. May be repeated.",
)
@click.option(
    "--outliers",
    metavar="N",
    type=click.IntRange(min=0),
    help="Steps that may be out of tolerance.  [default: 1%, from 1 to 50]",
)
@click.option(
    "--skip-placeholders", is_flag=True, help='Leave out the steps that are "nan" in GOLDEN.'
)
@click.option(
    "--check",
    "conditions",
    metavar="EXPR",
    multiple=True,
    help="A condition that ACTUAL must also meet. May be repeated.",
)
@click.option("--plot", "picture", type=FILE, help="Draw both curves into a .png, .svg or .pdf.")
@format_option("json")
def compare(
    *,
    golden_path: Path,
    actual_path: Path,
    metrics: tuple[str, ...],
    exact: bool,
    rtol: dict[str, float],
    atol: dict[str, float],
    outliers: int | None,
    skip_placeholders: bool,
    conditions: tuple[str, ...],
    picture: Path | None,
    form: str,
) -> None:
    """Compare a run with golden values. Exit 1 on a mismatch.

    Each is JSON, JSON lines, CSV, columns of text, a Megatron log, TensorBoard events or a folder.
    A Megatron-LM model_config.yaml beside GOLDEN says which metrics count, and whether exactly.
    """
    from reviewbot.golden import compare as core
    from reviewbot.golden.files import load
    from reviewbot.golden.plot import plot
    from reviewbot.golden.tolerances import Criteria

    expected, actual = load(golden_path), load(actual_path, without=golden_path)
    case = _case_beside(golden_path, expected)
    criteria = Criteria(metrics, exact, rtol, atol, outliers, skip_placeholders, case)
    comparison = core.compare(expected, actual, criteria)
    if picture:
        picture.write_bytes(plot(comparison, picture.suffix[1:].lower()))
    _finish(comparison, conditions, actual, form)


@golden.command()
@click.argument("actual_path", metavar="ACTUAL", type=_RECORDING)
@click.argument("conditions", metavar="EXPR...", nargs=-1, required=True)
@format_option("json")
def check(actual_path: Path, conditions: tuple[str, ...], form: str) -> None:
    """Test conditions on a run that has no golden values. Exit 1 if one fails.

    For example: 'mean(data["train/loss"], -6, -1) < 0.6'
    """
    from reviewbot.golden.compare import Comparison
    from reviewbot.golden.files import load

    _finish(Comparison(), conditions, load(actual_path), form)


def _case_beside(golden_path: Path, recording: "Recording") -> "Case | None":
    from reviewbot.golden.case import MODEL_CONFIG

    file = golden_path.parent / MODEL_CONFIG
    if not (golden_path.is_file() and file.is_file()):
        return None
    from reviewbot.golden.case_file import read_case
    from reviewbot.repo.text import read_text

    with file.open("rb") as stream:
        return read_case(str(file), read_text(str(file), stream), recording)


def _finish(
    comparison: "Comparison", conditions: tuple[str, ...], actual: "Recording", form: str
) -> None:
    from reviewbot.golden.conditions import check_conditions
    from reviewbot.render.golden import all_passed, golden_json, golden_text

    outcomes = check_conditions(conditions, actual)
    click.echo((golden_json if form == "json" else golden_text)(comparison, outcomes), nl=False)
    sys.exit(0 if all_passed(comparison, outcomes) else 1)
