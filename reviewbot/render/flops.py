"""The output of `reviewbot flops`."""

from reviewbot.flops.conventions import CONVENTIONS
from reviewbot.flops.estimate import Estimate
from reviewbot.prose import count
from reviewbot.render.escape import printable
from reviewbot.render.json import json_text


def flops_json(result: Estimate) -> str:
    check = result.cross_check
    document = {
        "flops": result.count.flops,
        "mfu": result.mfu,
        "model": result.count.model,
        "convention": result.count.convention,
        "tokens": result.count.tokens,
        "breakdown": result.count.parts,
        "tflops_per_gpu": result.tflops_per_gpu,
        "peak_tflops": result.peak and result.peak.tflops,
        "cross_check": check and {**check._asdict(), "agrees": check.agrees},
        "notes": result.notes,
    }
    return json_text(document)


def flops_text(result: Estimate) -> str:
    total, title = result.count.flops, CONVENTIONS[result.count.convention].title
    width = len(f"{total:,}")
    batch = f"{result.count.tokens:,} tokens in {count(result.count.sequences, 'sequence')}"
    lines = [f"{result.count.model}, {batch}, one training step ({title})", ""]
    for label, flops in result.count.parts.items():
        lines.append(f"  {label:22}{flops:>{width},}  {flops / total:6.1%}")
    lines += [f"  {'total FLOPs':22}{total:,}", ""]
    if timing := result.timing:
        run = f"{timing.seconds:g} s on {count(timing.gpus, 'GPU')}"
        lines.append(f"{run}: {result.tflops_per_gpu:,.2f} TFLOP/s per GPU")
    if peak := result.peak:
        lines.append(
            f"MFU {result.mfu:.2%} of {peak.tflops:g} TFLOP/s ({peak.gpu}, dense {peak.dtype})"
        )
    if check := result.cross_check:
        verdict = "equal to" if check.agrees else f"NOT the {check.expected:,} of"
        lines.append(f"torch counts {check.counted:,} FLOPs, {verdict} the `executed` convention")
    return "\n".join(map(printable, [*lines, *result.notes])).rstrip() + "\n"
