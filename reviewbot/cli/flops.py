"""`reviewbot flops`"""

import sys
from pathlib import Path

import click

from reviewbot.cli.options import CONFIG, format_option

_UNMODELLED = {
    "frozen": "a frozen part costs between a third and all of a trained one, by where it sits",
    "peft": "frozen weights cost less than trained ones, and the adapters are not counted",
    "audio": "audio encoders are not counted",
}


@click.command()
@click.option(
    "--model",
    required=True,
    metavar="NAME|CONFIG_JSON",
    help="A built-in name, or a Hugging Face config.json.",
)
@click.option(
    "--seq-lens", metavar="LENGTHS", help="Real lengths, as 512,1024 or LENGTHxCOUNT: 607x16."
)
@click.option(
    "--grid",
    "grids",
    metavar="T,H,W",
    multiple=True,
    help="An image or video, in patches. May be repeated.",
)
@click.option(
    "--convention",
    metavar="NAME",
    help="exact (default), megatron, bridge, nemo-rl, automodel, torchtitan, verl, windowed or "
    "executed.",
)
@click.option(
    "--mtp",
    type=click.IntRange(min=0),
    default=0,
    help="Depths of multi-token prediction that are trained.",
)
@click.option(
    "--pad-vocab-to",
    type=click.IntRange(min=1),
    default=1,
    help="Round the vocabulary up to this multiple (Megatron: 128 x TP).",
)
@click.option(
    "--with",
    "unmodelled",
    type=click.Choice(list(_UNMODELLED)),
    help="Work of a kind that is refused rather than miscounted.",
)
@click.option(
    "--seconds", type=click.FloatRange(min=0, min_open=True), help="The step's time, for MFU."
)
@click.option("--gpus", type=click.IntRange(min=1), help="How many GPUs ran it.")
@click.option("--gpu", metavar="NAME", help="Their name, such as H100.")
@click.option("--dtype", default="bf16", show_default=True, help="Chooses the peak.")
@click.option(
    "--cross-check",
    is_flag=True,
    help="Also count the real model with torch. Exit 1 if they differ.",
)
@CONFIG
@format_option("json")
def flops(
    *,
    model: str,
    seq_lens: str | None,
    grids: tuple[str, ...],
    convention: str | None,
    mtp: int,
    pad_vocab_to: int,
    unmodelled: str | None,
    seconds: float | None,
    gpus: int | None,
    gpu: str | None,
    dtype: str,
    cross_check: bool,
    config: Path | None,
    form: str,
) -> None:
    """Count the FLOPs of one training step, and its MFU."""
    from reviewbot.cli.settings import settings_here
    from reviewbot.errors import NotSupported
    from reviewbot.flops.batch import parse_grid
    from reviewbot.flops.conventions import DEFAULT
    from reviewbot.flops.estimate import Timing, estimate
    from reviewbot.render.flops import flops_json, flops_text

    if unmodelled:
        raise NotSupported(f"{unmodelled} work, since {_UNMODELLED[unmodelled]}")
    timing = None
    if (seconds, gpus, gpu) != (None, None, None):
        if seconds is None or gpus is None or gpu is None:
            raise click.UsageError("MFU needs all of --seconds, --gpus and --gpu")
        timing = Timing(seconds, gpus, gpu, dtype)
    settings = settings_here(None, config)[0].settings.flops
    result = estimate(
        model,
        seq_lens or (),
        convention=convention or settings.convention or DEFAULT,
        grids=[parse_grid(grid) for grid in grids],
        mtp=mtp,
        pad_vocab_to=pad_vocab_to,
        timing=timing,
        peaks=settings.peaks,
        cross_check=cross_check,
    )
    click.echo(flops_json(result) if form == "json" else flops_text(result), nl=False)
    sys.exit(1 if result.cross_check and not result.cross_check.agrees else 0)
