"""The demo's parallel trainer, for the sandbox, where its port is free."""

import sys

from tests.support import ROOT

DEMO = ROOT / "fixtures/demo"
# Starts the ranks as torchrun does, without the seconds that its own import of torch takes.
_LAUNCH = """
    export WORLD_SIZE=$1 MASTER_ADDR=localhost MASTER_PORT=29500
    for rank in $(seq 0 $(($1 - 1))); do
        RANK=$rank LOCAL_RANK=$rank "$2" train.py & ranks="$ranks $!"
    done
    for each in $ranks; do wait $each || exit 1; done
"""
TRAINER = {name: (DEMO / "parallel" / name).read_text() for name in ("train.py", "sharding.py")}
TRAINER["launch.sh"] = _LAUNCH
COMMAND = ["sh", "launch.sh", "{gpus}", sys.executable]
TWO = [{"name": "one"}, {"name": "dp2", "gpus": 2}]
