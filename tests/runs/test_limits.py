"""Small jobs against small limits. Each would end by itself if its limit did not hold."""

import pytest

from tests.runs.jobs import job, verify_change
from tests.runs.support import RUNNERS, head_prints, runner_of
from tests.support.programs import needs_bwrap

START = "import os, subprocess, tempfile, threading, time\nMIB = b'x' * 2**20\n"
FILL = "f = {}\nfor _ in range(150): f.write(MIB)\nf.flush()"
LIMITS = {"memory_limit": 100, "disk_limit": 50, "process_limit": 20}


def run_with(repo, script, runner, *, lingers=True):
    head = {"run.py": START + script + "\ntime.sleep(30)" * lingers + "\nprint(1)"}
    base = job("same-output", trace=False, **LIMITS) | {"run.py": "print(1)"}
    report = verify_change(repo, base, head, runner=runner_of(runner))
    assert (report.runs[0].status, report.findings) == ("error", ())
    return report.runs[0].summary


@needs_bwrap
@pytest.mark.parametrize(
    ("script", "key"),
    [
        ("kept = MIB * 150", "100 MiB of memory, which `memory-limit`"),
        ("os.fork(); os.fork(); kept = MIB * 40", "memory-limit"),
        (FILL.format("open('/dev/shm/a', 'wb')") + "; f.close()", "memory-limit"),
        (FILL.format("open('/a', 'wb')") + "; f.close()", "memory-limit"),
        (FILL.format("open(os.memfd_create('a'), 'wb')"), "memory-limit"),
        ("for _ in range(30): subprocess.Popen(['sleep', '30'])", "process-limit"),
        ("for _ in range(30): threading.Timer(30, print).start()", "process-limit"),
        (FILL.format("open('/tmp/a', 'wb')"), "50 MiB of disk, which `disk-limit`"),
        (FILL.format("tempfile.TemporaryFile()"), "disk-limit"),
    ],
)
@pytest.mark.long
def test_a_job_that_passes_a_limit_is_told_which(repo, script, key):
    assert key in run_with(repo, script, "sandbox")


@pytest.mark.parametrize("runner", RUNNERS)
def test_what_a_quick_job_wrote_counts(repo, runner):
    assert "disk-limit" in run_with(repo, FILL.format("open('a', 'wb')"), runner, lingers=False)


@needs_bwrap
@pytest.mark.long
def test_address_space_shared_pages_and_the_checkout_do_not_count(repo):
    script = """
        import mmap, os, time
        reserved = mmap.mmap(-1, 2**40, mmap.MAP_PRIVATE, prot=0)  # as CUDA does
        shared = b"x" * 40 * 2**20
        is_first = all([os.fork(), os.fork()])
        time.sleep(1)
        is_first and print("ran")
    """
    limits = LIMITS | {"disk_limit": 1}
    assert head_prints(repo, script, "sandbox", {"data": b"x" * 2**21}, **limits) == "ran"
