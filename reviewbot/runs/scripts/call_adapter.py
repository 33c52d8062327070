"""Call `flops(config, seq_lens)` of adapter.py on each of cases.json, both beside this file."""

import json
import os
import runpy
from pathlib import Path


def main() -> None:
    here = Path(__file__).parent
    flops = runpy.run_path(str(here / "adapter.py"))["flops"]
    results: list[float | None] = []
    for config, seq_lens in json.loads((here / "cases.json").read_text("utf-8")):
        try:
            results.append(float(flops(config, seq_lens)))
        except NotImplementedError:
            results.append(None)
    Path(os.environ["REVIEWBOT_OUTPUT"], "flops.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main()
