"""Adapter for a `flops` job: NeMo-RL's FLOPTracker. It needs torch and transformers."""

import importlib.util
import sys
from typing import Any


def flops(config: dict[str, Any], seq_lens: list[int]) -> float:
    from transformers import AutoConfig

    # The package's __init__ checks its container and patches Ray, which the formulas do not need.
    if "nemo_rl" not in sys.modules and (spec := importlib.util.find_spec("nemo_rl")):
        sys.modules["nemo_rl"] = importlib.util.module_from_spec(spec)
    tracker_class = importlib.import_module("nemo_rl.utils.flops_tracker").FLOPTracker
    try:
        tracker = tracker_class.from_config("model", AutoConfig.for_model(**config))
    except ValueError as error:
        if "Unsupported" in str(error):
            raise NotImplementedError from error
        raise
    tracker.track_batch(seq_lens)
    return float(tracker.total_flops)
