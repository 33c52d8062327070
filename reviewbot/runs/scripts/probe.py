"""Time training steps of the transformers model that probe.json, beside this file, describes."""

import json
import os
import time
from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForCausalLM


def main() -> None:
    spec = json.loads(Path(__file__).with_name("probe.json").read_text("utf-8"))
    on_gpu = os.environ["REVIEWBOT_DEVICE"] == "cuda" and torch.cuda.is_available()
    torch.manual_seed(0)
    with torch.device("cuda" if on_gpu else "cpu"):
        config = AutoConfig.for_model(**spec["config"])
        model = AutoModelForCausalLM.from_config(
            config, dtype=torch.bfloat16, trust_remote_code=False
        )
        batches = [torch.randint(config.vocab_size, shape) for shape in spec["shapes"]]
    model.train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=on_gpu)

    def now() -> float:
        if on_gpu:
            torch.cuda.synchronize()  # kernels are still running when their calls return
        return time.perf_counter()

    seconds = []
    for _ in range(spec["steps"]):
        start = now()
        for tokens in batches:
            model(input_ids=tokens, labels=tokens, use_cache=False).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        seconds.append(now() - start)
    report = {"seconds": seconds, "gpus": int(on_gpu)}
    Path(os.environ["REVIEWBOT_OUTPUT"], "timing.json").write_text(json.dumps(report))


if __name__ == "__main__":
    main()
