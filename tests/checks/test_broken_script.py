"""Each snippet is a file of one change. A line that ends in `#!` must be reported, and no other."""

from reviewbot.repo.edits import apply_edits
from tests.support import said
from tests.support.marked import marked_lines

RULE = "broken-script"

CONTINUATIONS = r"""
    python train.py \
      --lr 1  #!
      --missing 2
    python train.py \
      --lr 1 \
      # --old 1 \  #!
      --commented 2
    python train.py \
      --lr 1 \  # the rate  #!
      --trailed 2
    python -m train \
      trainer.lr=1  #!
      +trainer.steps=2
    python -m train \
      trainer.lr=1  #!
      "$@"
    python last.py --lr 1 \   #!
    python train.py \
      --lr 1 `# the rate` \
      --steps 2 \

    "$@"
    case "$1" in
      --help) cat <<END
      --not-a-command
    END
    esac
    if a; then
      b \
      c
      "${CMD[@]}"
    fi
    exit
    --parked 1
"""
JSON = r"""
    ENV_JSON="{
      \"a\": \"${A}\"  #!
      \"b\": ${B}
    }"
    ray job submit --runtime-env-json='{"a": 1,}'  #!
    run --extra '{"a": 1 "b": 2}'  #!
    run --stripped-json "{"a": 1}"  #!
    HERE_JSON=$(cat <<END
    {"a": "$A", "b": True}  #!
    END
    )
    run --python-dict "{'a': True,}" key='{"a": None,}' --json '{"a": 1}'
    run --members-json "{\"a\": $A, $MORE}" --escaped-json '{\"a\": 1}'
    jq --argjson a 1 -r '{"a": .b "c": $a}'
    BLANK_JSON='{"a": PORT}'
    PIECE_JSON='{"a": 1'
    PIECE_JSON+='}'
    cat > "$OUT/runtime.json" <<END
    {"a": $A, "b": True}  #!
    END
    cat <<END > lines.json
    {"a": 1}
    {"a": 2}
    END
"""
ARGUMENTS = r"""
    MODEL_ARGS=(
      --layers [0]*3+[1]*$N  #!
      --quoted "[0]*3" --files data/*.json --list [1,2]
    )
    LOST_ARGS=(--lr 1)  #!
    PARKED_ARGS=(--lr 1)
    export SHARED_ARGS="--lr 1"
    FIRST_ARGS=(--lr 1)
    GLUED="--a 1"
    GLUED+="--b 2"  #!
    SPACED="--a 1 "
    SPACED+="--b 2"
    NOTES="--a 1
      # --b 2  #!
    "
    run "${MODEL_ARGS[@]}" $GLUED $SPACED $NOTES  # ${PARKED_ARGS[@]}
    run $FIRST_ARGS  #!
"""
SLIPS = r"""
    set -eu
    NODES = 2  #!
    GPUS=${GPUS:8}  #!
    TAIL=abc
    TAIL=${TAIL:1}
    [ "$TAIL"=="a" ]  #!
    [ "$TAIL" = "a=b" ]
    local outside=1  #!
    set_up  #!
    set_up() { local inside=1; tear_down; }
    tear_down() { :; }
    OUTPUT_DIR=out TP_SIZE=1 MODEL_NAME=a DATA_DIR=b
    ls $OUTPUT_DIRS  #!
    ls $PP_SIZE ${MODEL_NAMES:-a} $DATA_DIRS $ANY_OTHER
    RUN_NAME=$run_name
"""
STEPS = r"""
    on: push
    jobs:
      a:
        container: {env: {IN_IMAGE: 1}}
        steps:
          - env: {TOKEN_FILE: a, IN_IMAGE: 2}
            run: |
              VERSION=1 KEPT=2
              echo "KEPT=$KEPT" >> $GITHUB_ENV
          - run: |
              echo $KEPT $IN_IMAGE $FROM_THE_RUNNER
              echo $VERSION  #!
              cat $TOKEN_FILE  #!
          - run: >
              pytest tests
                --indented  #!
          - run: >
              mypy \  #!
              --strict
          - run: >
              pytest tests
              --folded
          - run: |
              Get-Item a `
                -Force
"""


def places(findings):
    return {(each.path, each.line) for each in findings}


def test_new_files_and_their_patches(repo):
    files, expected = marked_lines(
        {
            "continuations.sh": CONTINUATIONS,
            "blank.sh": "python train.py \\\n  #!\n  --lr 1\n",
            "json.sh": JSON,
            "hjson.sh": 'cat > ds_config.json <<END\n{"a": 1,}\nEND\n',
            "launched.sh": "set -u\nMASTER_PORTS=1\nrun $MASTER_PORTS $MASTER_PORT\n",
            "arguments.sh": ARGUMENTS,
            "slips.sh": SLIPS,
            "other.sh": "#!/bin/zsh\nA=(--a 1)\nrun $A\n",
            "template.sh": "run \\\n{% if a %}\n  --a\n{% endif %}\n",
            "compose.env": 'a.b=1\nA_JSON={"a":1}\n',
            "launch.sh": "DATA_DIRS=a bash slips.sh\n",
            ".github/workflows/ci.yml": STEPS,
            ".gitlab-ci.yml": "a:\n  script:\n    - |\n      pytest  #!\n        --quiet\n",
            "models/base.sh": "MODEL_ARGS=(--layers 1)\n",
            "models/small.sh": 'N=1 source "$(dirname "$0")/base.sh"  #!\n',
            "models/run.sh": 'source "$(dirname "$0")/base.sh"\npython train.py\n',
        }
    )
    found = repo.review_change(RULE, {}, files)
    assert places(found) == expected
    assert len(found) == len(expected)
    assert "unbound variable" in said(next(f for f in found if "OUTPUT_DIRS" in f.summary))
    patched = [each for each in found if each.actions[0].edits]
    mended = {
        path: apply_edits(text, [e for f in patched if f.path == path for e in f.actions[0].edits])
        for path, text in files.items()
    }
    left = repo.review_change(RULE, dict.fromkeys(files), mended)
    assert places(left) == expected - places(patched)
    assert len(patched) == 11


def test_what_a_change_takes_from_untouched_lines(repo):
    files, expected = marked_lines(
        {
            "run.sh": """
                source "$(dirname "$0")/lib/common.sh"
                log_start  #!
                docker ps
                train $CKPT_DIR  #!
                train $MOVED "${EXTRA[@]}" $HF_TOKEN
            """,
            "open.sh": 'source lib/common.sh\nsource "$SITE"\nlog_start $CKPT_DIR\n',
            "other/alone.sh": "log_start $CKPT_DIR\n",
            "lib/paths.sh": 'CONFIG="$(dirname "$0")/config.yaml"  #!\necho "$(basename "$0")"\n',
            "lib/config.yaml": "",
            "lib/more.sh": "",
            "models/b.sh": "run $CHECKPOINT\n",
            "old.sh": "run\n  --lr 1\n",
        }
    )
    common = "log_start() { :; }\ndocker() { :; }\nCKPT_DIR=a MOVED=b EXTRA=(a) HF_TOKEN=c\n"
    base = {
        "lib/common.sh": common,
        "models/a.sh": "CHECKPOINT=/mine\nrun $CHECKPOINT\n",
        "outside.sh": "run $DATA_DIR\n",
    }
    head = {
        "lib/common.sh": 'SAVE_DIR=a\nsource "$(dirname "${BASH_SOURCE[0]}")/more.sh"\n',
        "lib/more.sh": "MOVED=b\n",
        "new.sh": "source lib/paths.sh\n",
        "models/a.sh": "run $CHECKPOINT\n",
        "outside.sh": "DATA_DIRS=a\nrun $DATA_DIR\n",
        "old.sh": None,
        "renamed.sh": files["old.sh"],
    }
    found = repo.review_change(RULE, files | base, head)
    assert places(found) == expected
    assert {each.origin for each in found} == {"made-stale"}


def test_an_empty_part_of_a_runs_name_is_a_note(repo):
    label = "RUN_NAME=math-clip_${CLIP}\npython a.py $RUN_NAME"
    head = {"a/run.sh": label, "b/run.sh": f"{label} $CLIP", "c/run.sh": f"set -u\n{label}"}
    base = {path: f"CLIP=1\n{text}" for path, text in head.items()}
    found = {each.path[0]: each.severity for each in repo.review_change(RULE, base, head)}
    assert found == {"a": "note", "b": "warning", "c": "blocker"}


def test_a_file_that_finds_its_place_by_zero_is_newly_sourced(repo):
    base = {"lib/env.sh": 'source "$(dirname "$0")/models.sh"\n', "lib/models.sh": "M=1\n"}
    [found] = repo.review_change(RULE, base, {"jobs/run.sh": "source lib/env.sh\n"})
    assert (found.path, found.severity) == ("lib/env.sh", "blocker")
