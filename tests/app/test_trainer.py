"""From `/ok to test` to the comment, on a trainer that is written for two GPUs."""

import pytest

from tests.app.project import MAINTAINER, VERIFY, said, summary, with_jobs
from tests.runs.jobs import job
from tests.runs.parallel import COMMAND, DEMO, TRAINER, TWO
from tests.support.programs import needs_bwrap

AS_EVENTS = """
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(os.environ["REVIEWBOT_OUTPUT"]) as writer:
        for step, value in losses.items():
            writer.add_scalar("loss", value, step)
"""


@needs_bwrap
@pytest.mark.slow
@pytest.mark.long
def test_a_layout_that_diverges_on_the_fleet_is_told_on_its_line(app, project):
    settings = job("layouts", command=COMMAND, layout=TWO, emulate_cuda=True)[".reviewbot.toml"]
    start, _, rest = TRAINER["train.py"].partition("if rank == 0:\n")
    script = f"{start}if rank == 0:{AS_EVENTS}{rest.partition(chr(10))[2]}"
    settings += "[actions]\npoll-interval = 0.05\n"
    trainer = project(with_jobs() | TRAINER | {".reviewbot.toml": settings, "train.py": script})
    trainer.hosted.machine = trainer.measure
    pull = trainer.open({"sharding.py": (DEMO / "unaveraged/head/sharding.py").read_text()})
    pull.comment(f"/ok to test {pull.head}", by=MAINTAINER)
    app.settle()
    assert trainer.conclusion(pull.head, VERIFY) == "failure"
    assert "(layouts, emulated on a CPU) failed" in summary(pull)
    [comment] = pull.review_comments
    assert comment.path == "sharding.py"
    assert "`dp2` diverges: at step 2, `loss` is" in said(comment)
