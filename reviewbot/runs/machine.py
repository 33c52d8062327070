"""What this machine offers a job."""

import platform
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path


def visible_gpus(environment: Mapping[str, str]) -> tuple[str, ...]:
    """The names of the NVIDIA GPUs that `CUDA_VISIBLE_DEVICES` leaves."""
    query = ["nvidia-smi", "--query-gpu=index,uuid,name", "--format=csv,noheader"]
    try:
        listed = subprocess.run(
            query, capture_output=True, text=True, timeout=60, check=True
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return ()
    rows = [row for line in listed.splitlines() if len(row := line.split(", ", 2)) == 3]
    if (wanted := environment.get("CUDA_VISIBLE_DEVICES")) is None:
        return tuple(name for _, _, name in rows)
    names: list[str] = []
    for each in map(str.strip, wanted.split(",")):
        found = [
            n
            for index, uuid, n in rows
            if each == index or (len(each) > 4 and uuid.startswith(each))
        ]
        if each.startswith("MIG-") and rows:
            found = [f"{rows[0][2]} MIG"]  # a slice, whose peak is not the card's
        if not found:  # CUDA ignores all that follows an invalid entry
            break
        names.append(found[0])
    return tuple(names)


def cpu_name() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return f"CPU ({line.partition(':')[2].strip()})"
    return f"CPU ({platform.machine()})"
