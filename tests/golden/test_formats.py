"""Each format of metric file, as people really have it."""

import json
import math

import pytest

from reviewbot.errors import Unreadable
from reviewbot.golden.compare import compare
from reviewbot.golden.meanings import units_per_second, varies
from reviewbot.golden.outputs import read_outputs
from reviewbot.golden.recording import Recording, read_file
from reviewbot.golden.tolerances import Criteria
from reviewbot.runs.kinds.layouts.curves import Agreement

LOSS = {1: 2.5, 2: 1.25}
TIME = "elapsed time per iteration (ms)"


def read(text, name="a.txt"):
    return text if isinstance(text, Recording) else read_file(name, text.encode())


def curves(*args):
    return {metric: each.values for (_, metric), each in read(*args).series.items()}


def outputs(files, printed=""):
    return curves(read_outputs({n: t.encode() for n, t in files.items()}, "it", printed.encode()))


def failures(golden, actual, **criteria):
    results = compare(read(golden), read(actual), Criteria(**criteria)).results
    return [each.name for each in results if not each.passed]


def iteration(step, loss, rest="", time=812.5):
    return (
        f" [2026-01-01] iteration {step:8}/{50:8} | {TIME}: {time} | lm loss: {loss:.6E} |{rest}\n"
    )


@pytest.mark.parametrize(
    "text",
    [
        '{"1": {"loss": 2.5}, "2": {"loss": 1.25}, "job_id": 7}',
        '{"baseline": {"1": {"loss": 2.5}, "2": {"loss": 1.25}}, "current": {"1": {"loss": 9}}}',
        '[{"step": 2, "loss": 1.25}, {"step": 1, "loss": "2.5"}]',
        '{"seed": 1}\n{"step": 1, "epoch": 0, "loss": 2.5, "mfu": null}\n\n'
        '{"step": 2, "loss": 1.25}',
        '{"step": 1, "loss": 2.5, "timestamp": 1.7e9}\n{"step": 2, "loss": 9}\n'
        '{"step": 1, "loss": 2.5}\n{"step": 2, "loss": 1.25}\n',
        '{"max_steps": 2, "log_history": [{"step": 1, "loss": 2.5}, {"step": 2, "loss": 1.25}]}',
        "step,loss\n1,2.5\n2,1.25",
        "\ufeffloss , Step,\r\n2.5 , 1.0,\r\n,,\r\n1.25 , 2.0,\r\n,3,\r\n",
        "sep=;\nRun 7\nstep;loss\n1;2,5\n2;1,250\n",
        'step,note,loss\n1,"a\nb","2,5"\n2,c,"1,25"\n',
        "step\tloss\n1\t2.5\nstep\tloss\n2\t1.25\n3\tN/A\n",
        ",_step,_runtime,train/global_step,loss\n0,0,5,1,2.5\n1,1,9,2,1.25\n",
        '"Run 7",""\n"",""\n"step","loss"\n"1","2.5"\n"2","1.25"\n',
        "epoch,loss\n1,2.5\n2,1.25\n",
        '"Step","a - b - loss","a - b - loss__MIN","a - b - loss__MAX"\n"1","2.5","2","3"\n'
        '"2","1.25","1","2"\n',
        "Relative Time (Process),a - _step,a - _step__MIN,a - loss\n0.5,1,1,2.5\n0.9,2,2,1.25\n",
        "# config: tiny\n# ngpu: 8\n# step loss\n1 2.5\n2 1.25  # the last\n",
        "step   loss\n----   ----\n   1    2.5\n   2   1.25\n",
        "| step | loss |\n|---|--:|\n| 1 | 2.5 |\n| 2 | 1.25 |\n",
        "loss\n2.5\n1.25\n",
        '{"step": [1, 2], "loss": [2.5, 1.25]}',
        '{"loss": {"0": null, "1": 2.5, "2": 1.25}}',
        "iter_num,pid,loss\n0,7,No log\n1,7,2.5\n2,7,1.25\n",
        "step,loss\n1,tensor(2.5)\n2,\"tensor([1.25], device='cuda:0', grad_fn=<Mean>)\"\n",
        "step,loss\n1,np.float32(2.5)\n2,[1.25]\n",
        "rollout/step,a - _step,a - _step__MIN,a - loss\n1,4,4,2.5\n2,9,9,1.25\n",
    ],
)
def test_one_curve_however_it_is_written(text):
    assert curves(text) == {"loss": LOSS}


def test_validation_rows_are_a_curve_of_their_own():
    text = "step,split,loss\n1,train,2.5\n2,train,1.25\n2,val,3.5\n3,val,3.0\n"
    assert curves(text) == {"loss": LOSS, "val/loss": {2: 3.5, 3: 3.0}}


@pytest.mark.parametrize(
    "text",
    [
        "[2.5, 1.25]",
        "2.5\n1.25\n",
        "1 2.5\n2 1.25\n",
        "# one run\n1\t2,5\n2\t1,25\n",
        "1,2.5\n2,1.25\n",
        '{"1": 2.5, "2": 1.25}',
        "[[1, 2.5], [2, 1.25]]",
        "[[1700000000.5, 1, 2.5], [1700000001.5, 2, 1.25]]",
    ],
)
def test_a_curve_with_no_name(text):
    assert curves(text) == {"value": LOSS}


def test_names_with_spaces_and_grouped_thousands():
    assert curves("step  lm loss  tokens/s\n1,000  2.5  1,024\n") == {
        "lm loss": {1000: 2.5},
        "tokens/s": {1000: 1024},
    }
    assert curves("step;a;b\n1.000;2,5;1 024\n") == {"a": {1000: 2.5}, "b": {1000: 1024}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Step one is to train.\nIt takes 5 minutes.\n", "the known formats are"),
        ("name,age\nAda,36\n", "the known formats are"),
        ("step,loss\n", "a header and no rows"),
        ('{"step": {"0": 10, "1": 20}, "loss": {"0": 2.5, "1": 2.4}}', "is a data frame"),
        ('{"columns": ["step", "loss"], "data": [[10, 2.5], [20, 2.4]]}', "is a data frame"),
        ("0\n2.5\n2.4\n", "pandas' header"),
        ("tokens,loss\n10,2.5\n", "no header with a `step`"),
        ("step,time\n,ms\n1,2.5\n", "no header with a `step`"),
        ("2.5 1.5\n2.25 1.25\n", "no steps in its first column"),
        ("1700000000123 2.5 0\n1700000000456 1.25 1\n", "no steps in its first column"),
        ('{"loss": 2}\n{"loss": 1}\n', "names no `step`"),
        ("9,5\n8,25\n", "`9,5` may be one number or two"),
        ("step;loss\n1;1,234\n", "decimals or thousands at line 2"),
        ("step;loss\n1;1,5\n2;1.5\n", "mixes decimal points and commas"),
        ("step,loss\n1,2,5\n", "3 cells for 2 columns at line 2"),
        ("step,loss,lr\n1,2.5,1\n2,1.2", "2 cells for 3 columns at line 3"),
        ("step,loss\n1,2.5\n2,#DIV/0!\n", "not a plain number, for `loss` at line 3"),
        ("step,loss,time\n1,2.5,812 ms\n", "`812 ms`, which is not a plain number"),
        ("step,loss\n1,2.5\nTotal,2.5\n", "`Total` for a step"),
        ("step,loss\n1,2.5\n,1.5\n", "no step for a value of `loss`"),
        ("step,loss,loss\n1,2,3\n", "two columns named `loss`"),
        ('step,loss,note\n1,2,a\n2,1,"b\n3,1,c\n', "not valid CSV"),
        ("Step,a - loss,b - loss\n1,2,3\n", "the runs `a` and `b`"),
        ("step,data,loss\n1,code,3\n2,code,2\n2,math,4\n", "two values of `loss` for step 2"),
        ("epoch,step,loss\n0,0,4\n0,1,3\n1,0,2\n", "two values of `loss` for step 0"),
        ('{"step": 1, "loss": 2}\n{"step": 2, "lo', "not valid JSON Lines .* at line 2"),
        ('{"log_history": []}', "no steps in its `log_history`"),
        ('[2.5, "high"]', "not a plain number"),
        (iteration(1, 3) + iteration(2, 2) + iteration(1, 4), "several runs"),
    ],
)
def test_what_would_take_a_guess_is_refused(text, cause):
    with pytest.raises(Unreadable, match=cause):
        read(text)


def test_records_under_a_key_of_their_own():
    steps = {step: {"loss": loss} for step, loss in LOSS.items()}
    assert curves(json.dumps({"model": "tiny", "steps": steps})) == {"steps/loss": LOSS}


def test_a_long_table_names_a_metric_in_each_row():
    text = "run,tag,step,value\na,loss,1,2.5\na,lr,1,0.5\na,loss,2,1.25\na,val_loss,3,4\n"
    assert curves(text) == {"loss": LOSS, "lr": {1: 0.5}, "val_loss": {3: 4}}
    assert curves("step,tag,value,lr\n1,loss,2,3\n") == {"loss": {1: 2}, "lr": {1: 3}}


def test_a_trainers_evaluations_and_summary():
    history = [
        {"step": 1, "eval_loss": 6},
        {"step": 1, "eval_loss": 5},
        {"step": 1, "loss": 3, "grad_norm": math.inf},
        {"step": 2, "loss": 2},
        {"step": 2, "eval_loss": 4},
        {"step": 2, "train_loss": 2.5},
        {"step": 2, "eval_loss": 3.5},
    ]
    assert curves(json.dumps({"log_history": history})) == {
        "loss": {1: 3, 2: 2},
        "grad_norm": {1: math.inf},
        "eval_loss": {1: 5, 2: 3.5},
        "train_loss": {2: 2.5},
    }


def test_a_console_log_that_is_resumed_and_cut_off():
    log = [
        "[default0]:setting training iterations to 50\n",
        "[default7]:\x1b[32m" + iteration(1, 9, "\x1b[0m"),
        "[default6]:" + iteration(1, 9, "[Rank 0] memory (MB) | allocated: 7.5 |", time=813.5),
        iteration(2, 8) + iteration(3, 7),
        " validation loss at iteration 3 | lm loss value: 7.5E+00 | lm loss PPL: 1.8E+03 | \n",
        "  loading checkpoint at iteration 2\n",
        iteration(3, 6),
        " validation loss at iteration 3 on test set | lm loss value: 6.5E+00 | \n",
        iteration(4, 5.125)[:-10],
    ]
    assert curves("".join(log)) == {
        TIME: {1: 813.5, 2: 812.5, 3: 812.5, 4: 812.5},
        "lm loss": {1: 9, 2: 8, 3: 6},
        "lm loss validation": {3: 7.5},
        "lm loss test set": {3: 6.5},
    }


@pytest.mark.parametrize(
    "log",
    [
        "\0" * 9 + " iteration 1/ 3 | lm loss: 2.5 |\n\0\0 iteration 2/ 3 | lm loss: 1.25 |\n\0",
        " iteration 1/ 3 | lm loss: 2.5 | grad norm: 1\0\x007 | lm loss: 9 |\n"
        " iteration 2/ 3 | lm loss: 1.25 |\n",
        " iteration 1/ 3 | lm loss: 2.5 |Number of parameters in billions: 0.30\n"
        " iteration 2/ 3 | lm loss: 1.25 |\n iteration 3/ 3 | lm loss: 1.1\n25E-01 |\n",
        " iteration 1/ 3 | lm loss 2.5E+00 |\n iteration 2/ 3 | lm loss 1.25E+00 |\n",
        " iteration 1/ 3 | lm loss: 2.5\n iteration 2/ 3 | lm loss: 1.25\n",
    ],
)
def test_a_log_with_holes_stray_text_or_other_punctuation(log):
    assert curves(log) == {"lm loss": LOSS}


def test_no_loss_is_made_up_beside_one_of_another_name():
    assert "lm loss" not in curves("iteration 1/ 3 | lm_loss: 2 | number of nan iterations: 1 |\n")


def test_a_log_omits_a_loss_that_is_nan_and_zeroes_one_that_was_skipped():
    log = iteration(1, 0, " grad norm: nan | number of skipped iterations: 1 |") + iteration(2, 8)
    losses = curves(log + " iteration 3/ 50 | grad norm: nan |\n")["lm loss"]
    assert repr(losses) == "{2: 8.0, 3: nan}"


@pytest.mark.parametrize(("printed", "failed"), [(9.123455, []), (9.123465, ["lm loss"])])
def test_a_log_meets_megatrons_golden_as_exactly_as_it_prints(printed, failed):
    header = {"start_step": 1, "end_step": 1, "step_interval": 1}
    values = {"lm loss": 9.12345, "iteration-time": 0.8125, "grad-norm": 1.23449}
    golden = json.dumps({name: header | {"values": {1: v}} for name, v in values.items()})
    assert failures(golden, iteration(1, printed, " grad norm: 1.234 |"), exact=True) == failed


def test_a_log_with_few_digits_is_not_equal_to_everything():
    assert failures("step,loss\n1,2.04\n", " iteration 1/ 1 | loss: 2.0 |\n", exact=True) == [
        "loss"
    ]


def test_labels_are_passed_over_but_not_metrics_with_such_names():
    text = "step,model,sample_id,loss_text\n1,8B,77,2.5\n2,8B,a7,1.25\n"
    assert curves(text) == {"loss_text": LOSS}


def test_bridges_golden_meets_its_log():
    steps = {n: {"lm loss": 9 - n, TIME: 812.5, "GPU utilization": 250.5} for n in range(3)}
    golden = json.dumps(steps | {"alloc": 81.9, "max_alloc": 93.2})
    rate = "Step Time : 0.81s GPU utilization: {}MODEL_TFLOP/s/GPU\n"
    log = "".join(rate.format(250.5 if n else 1.0) + iteration(n + 1, 9 - n) for n in range(3))
    log += "[Rank 0] | mem-allocated-gigabytes: 82.5 | mem-max-allocated-gigabytes: 120.0\n"
    assert failures(golden, log, exact=True) == ["max_alloc"]
    assert failures(log, golden, exact=True) == ["max_alloc"]


@pytest.mark.parametrize(
    ("golden", "actual", "failed"),
    [
        ("Step,old - train/loss\n1,2.5\n", "Step,new - train/loss\n1,2.5\n", []),
        ("Step,old - train/loss\n1,2.5\n", "step,loss,train_loss\n1,2.5,9\n", []),
        ("step,step_time_ms\n1,500\n", "step,step_time\n1,0.5\n", []),
        ("step,step_time_ms\n1,500\n", "step,step_time\n1,500\n", ["step_time_ms"]),
        ("[2.5, 1.5]", "step,lr,loss\n0,1,2.5\n10,1,1.5\n", []),
        ("[2.5, 1.5]", "step,a,b\n1,2.5,2.5\n2,1.5,1.5\n", ["value"]),
        ("[2.5, 1.5]", "[2.5]", ["value"]),
        ("step,loss\n1,2.5\n", "step,eval_loss\n1,2.5\n", ["loss"]),
        ("step,loss\n0,2.5\n1,1.5\n", "step,loss\n1,2.5\n2,1.5\n", ["loss"]),
    ],
)
def test_formats_are_paired_only_where_one_thing_can_be_meant(golden, actual, failed):
    assert failures(golden, actual) == failed


def test_what_measures_the_machine_under_each_trainers_name():
    machine = ["tps_per_gpu", "mfu", "GPU utilization", "eval_runtime", "Tokens/s", "max_alloc"]
    machine += ["tokens_per_s", "tgs", "s/it", "ms_per_step"]
    model = ["ms_ssim", "train/s_loss", "energy_mae", "expert utilization", "num_tokens_per_step"]
    assert list(filter(varies, machine + model)) == machine
    units = {TIME: 1000, "timing/train/total_step_time": 1, "time": None, "eval_step_time": None}
    assert {name: units_per_second(name) for name in units} == units


def test_layouts_agree_where_a_log_rounds_them_apart():
    one, near, far = (read(iteration(1, 2, f" grad norm: {n} |")) for n in (1.234, 1.235, 1.236))
    agreement = Agreement((), {}, {})
    assert not agreement.first_beyond(one, near)
    assert agreement.first_beyond(one, far).metric == "grad norm"


def test_a_folder_is_read_past_its_other_files():
    def state(*losses):
        return json.dumps(
            {"log_history": [{"step": s, "loss": v} for s, v in enumerate(losses, 1)]}
        )

    table, strays = "step,loss\n1,2.5\n2,1.25\n", {"pid.txt": "77\n", "e.log": "", "n.txt": "hi"}
    for files in [
        {"checkpoint-1/trainer_state.json": state(2.5), "trainer_state.json": state(2.5, 1.25)},
        {"m.json": state(2.5, 1.25), "rank0.csv": "step,x\n1,1\n", "rank1.csv": "step,x\n1,2\n"},
        {"training.csv": table, "validation.csv": "step,loss\n2,7\n", "sizes.txt": "1 2\nthree"},
        {"a.csv": table, "ranks.txt": "0\n1\n"},
    ]:
        assert outputs(files | strays, printed="step,lr\n1,1\n") == {"loss": LOSS}
    assert outputs(strays, printed=table) == {"loss": LOSS}
    for files, cause in [
        ({"a.csv": table, "b.csv": "step,loss\n2,7\n"}, "other values for `loss`"),
        ({"a.csv": table + "3,x\n", "b.csv": "step,lr\n1,1\n"}, "not a plain number"),
        (strays, "the known formats are"),
    ]:
        with pytest.raises(Unreadable, match=cause):
            outputs(files)
