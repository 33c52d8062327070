"""Recordings on disk, for the command line."""

from collections.abc import Sequence
from pathlib import Path

from reviewbot.errors import Unreadable
from reviewbot.golden.recording import Recording, is_output, read_file, read_outputs

MODEL_CONFIG = "model_config.yaml"


def load(path: Path, without: Path | None = None) -> Recording:
    """A file, or all outputs below a folder. `without` keeps a golden from vouching for itself."""
    if not path.is_dir():
        return read_file(str(path), path.read_bytes())
    files = [each for each in path.rglob("*") if is_output(each.name) and each.is_file()]
    return read_outputs(
        {
            each.as_posix(): each.read_bytes()
            for each in files
            if not (without and each.samefile(without))
        },
        str(path),
    )


def configured_metrics(config: str, golden: Recording) -> Sequence[str]:
    """The metrics that a Megatron-LM test's model_config.yaml has it compare."""
    import yaml

    try:
        document = yaml.safe_load(config)
    except (yaml.YAMLError, ValueError, RecursionError):
        raise Unreadable(
            MODEL_CONFIG, "is not valid YAML; name the metrics with --metric"
        ) from None
    listed = document.get("METRICS") if isinstance(document, dict) else None
    if not isinstance(listed, list):
        usual = () if golden.is_inference else ("lm loss", "num-zeros")
        return [metric for metric in usual if metric in golden.metrics]
    # An inference test lists what it would compare if the golden had it.
    return [str(each) for each in listed if not golden.is_inference or each in golden.metrics]
