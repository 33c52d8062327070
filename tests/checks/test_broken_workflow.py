"""Each snippet is a file of one change. A line that ends in `#!` must be reported, and no other."""

from tests.support import said
from tests.support.marked import marked_lines

RULE = "broken-workflow"

REFERENCES = """
    on:
      workflow_dispatch:
        inputs:
          dry-run: {type: boolean}
          suite: {type: choice, options: [unit, all]}
    jobs:
      plan:
        outputs:
          list: ${{ steps.make.outputs.list }}
          version: ${{ needs.make.outputs.version }}  #!
        steps:
          - run: echo ${{ steps.make.outcome }}  #!
          - id: make
            env: {ONLY_HERE: 1}
            run: echo "list=[]" >> "$GITHUB_OUTPUT"
          - id: tool
            run: python plan.py
          - run: |
              echo ${{ steps.tool.outputs.anything }} ${{ steps.MAKE.outputs.LIST }}
              echo ${{ steps.make.outputs.size }}  #!
              echo ${{ steps.tool.result }}  #!
              echo ${{ env.ONLY_HERE }}  #!
              echo ${{ env.FROM_AN_ACTION }} ${{ inputs.ref || 'main' }}
              echo ${{ inputs.dry_run || false }}  #!
              echo ${{ github.event.inputs.level }}  #!
      remote:
        uses: org/ci/.github/workflows/pre.yml@v1
      test:
        needs: [plan, remote]
        strategy:
          matrix: {python: [3], include: [{is-optional: true}]}
        steps:
          - run: echo ${{ needs.remote.outputs.anything }} ${{ matrix.python }}
          - run: echo ${{ needs.plan.outputs.lists }}  #!
          - run: echo ${{ matrix.os }}  #!
          - {run: a, if: matrix.experimental}
          - {run: a, if: False}
          - {run: a, if: "needs.types.result == 'success' || true"}
          - {run: a, if: "needs.docs.result == 'success' || false"}  #!
          - {run: a, if: matrix.is_optional}  #!
          - {run: a, if: "inputs.dry-run == 'true'"}  #!
          - {run: a, if: "inputs.suite == 'functional'"}  #!
          - {run: a, if: "needs.plan.outputs.list == true"}  #!
          - {run: a, if: "needs.plan.result == 'failed'"}  #!
          - {run: a, if: "${{ inputs.dry-run }} && true"}  #!
          - {run: a, if: "inputs.dry-run == true || inputs.dry-run == 'true' || needs.*.result"}
      gate:
        needs: test
        strategy: {matrix: "${{ fromJSON(vars.M) }}"}
        name: ${{ matrix.anything }}
        if: needs.remote.result == 'success'  #!
"""
REFUSED = """
    on: push
    jobs:
      a:
        needs: gone  #!
        if: !github.event.pull_request.draft  #!
        steps:
          - {id: one, run: "${{ needs.gone.result }}"}
          - {id: one, run: a}  #!
          - {run: a, if: "secrets.KEY != ''"}  #!
          - {run: a, if: github.ref == "main"}  #!
          - run: ${{ secret.KEY }}  #!
          - {run: a, uses: a/b@v1}  #!
      b:
        needs: b  #!
        uses: org/ci/.github/workflows/pre.yml@v1
        timeout-minutes: 5  #!
        with:
          image: ${{ env.IMAGE }}  #!
"""
ARTIFACTS = """
    on: push
    jobs:
      wheels:
        strategy:
          matrix:
            {os: [a, b], python: [1, 2], exclude: [{os: b}], include: [{python: 1, docs: true}]}
        env: {PYTHON: "${{ matrix.python }}"}
        steps:
          - &up {uses: actions/upload-artifact@v4, with: {name: "w-${{ matrix.python }}"}}
          - {<<: *up, with: {name: "os-${{ matrix.os }}-${{ github.sha }}"}}  #!
          - {<<: *up, with: {name: "env-${{ env.PYTHON }}"}}
          - {<<: *up, with: {name: "index-${{ strategy.job-index }}"}}
          - {<<: *up, with: {name: "f-${{ format('{0}', matrix.python) }}"}}
          - {<<: *up, with: {name: "v-${{ vars[matrix.python] }}"}}
          - {<<: *up, with: {name: docs}, if: matrix.docs}
          - {<<: *up, with: {name: logs}, if: failure()}
          - {<<: *up, with: {name: last, overwrite: true}}
          - {<<: *up, with: {name: rare, if-no-files-found: ignore}}
      pull:
        if: github.event_name == 'pull_request'
        steps:
          - {<<: *up, with: {name: report}}
          - {<<: *up, with: {name: docs}}  #!
      push:
        if: github.event_name == 'push'
        steps: [{<<: *up, with: {name: report}}]
      retry:
        needs: push
        if: always() && needs.push.result == 'failure'
        steps: [{<<: *up, with: {name: w-1}}]
      instead:
        needs: push
        if: always() && github.event_name == 'schedule'
        steps: [{<<: *up, with: {name: report}}]
      first: {uses: ./.github/workflows/upload.yml, with: {tag: a}}
      second: {uses: ./.github/workflows/upload.yml, with: {tag: b}}
      publish:
        needs: [wheels, second]
        steps:
          - &down {uses: actions/download-artifact@v4, with: {name: w-2}}
          - {<<: *down, with: {name: tagged-b}}
          - {<<: *down, with: {name: index-0}}
          - {<<: *down, with: {name: old, run-id: 1}}
          - {<<: *down, with: {pattern: w-*}}
          - {<<: *down, with: {name: w-3}}  #!
"""
UPLOAD = """
    on: {workflow_call: {inputs: {tag: {type: string}}}}
    jobs:
      a:
        steps:
          - {uses: actions/upload-artifact@v4, with: {name: "tagged-${{ inputs.tag }}"}}
          - {uses: actions/upload-artifact@v4, with: {name: untagged}}  #!
          - {uses: actions/download-artifact@v4, with: {name: logs}}
"""
OPEN = """
    on: {workflow_run: {workflows: [pages-build-deployment]}}
    jobs:
      docs: {uses: org/ci/.github/workflows/docs.yml@v1}
      publish:
        steps:
          - {uses: actions/download-artifact@v4, with: {name: html}}
          - {uses: actions/checkout@v4, with: {repository: org/ci, path: .github/theirs}}
          - uses: ./.github/theirs/notify
          - uses: ./fetched/action
          - {uses: actions/checkout@v4, with: {path: own}}
          - uses: ./own/.github/actions/absent  #!
"""
ACTION = """
    runs:
      using: composite
      steps:
        - run: echo  #!
        - {shell: bash, run: "${{ secrets.KEY }}"}  #!
        - {shell: bash, run: "${{ inputs.absent }} ${{ matrix.os }} ${{ env.ANY }}"}  #!
"""


def workflows(**texts):
    return {f".github/workflows/{name}.yml": text for name, text in texts.items()}


def places(findings):
    return {(each.path, each.line) for each in findings}


def test_new_files(repo):
    texts = workflows(
        references=REFERENCES, refused=REFUSED, artifacts=ARTIFACTS, upload=UPLOAD, open=OPEN,
        odd="on: [1, {}]\njobs: {a: 1, b: {steps: [1, []], needs: {}, strategy: {matrix: [1]}}}",
    )  # fmt: skip
    files, expected = marked_lines(texts | {"ci/setup/action.yml": ACTION})
    found = repo.review_change(RULE, {}, files)
    assert places(found) == expected
    severities = {each.path: each.severity for each in found}
    assert severities[".github/workflows/references.yml"] == "warning"
    assert severities[".github/workflows/refused.yml"] == "blocker"
    assert "Did you mean `dry-run`?" in "\n".join(map(said, found))


CALLERS = """
    on:
      workflow_run:
        workflows: [Nightly]  #!
    jobs:
      build:
        uses: ./.github/workflows/build.yml  #!
        with:
          dropped: 1  #!
          flag: ${{ vars.FLAG }}  #!
        secrets:  #!
          OLD: ${{ secrets.OLD }}  #!
      inherits:
        uses: ./.github/workflows/build.yml
        with: {needed: 1}
        secrets: inherit
      moved:
        uses: ./.github/workflows/moved.yml  #!
      closed:
        uses: ./.github/workflows/closed.yml  #!
      use:
        needs: build
        steps:
          - run: echo ${{ needs.build.outputs.tag }}  #!
          - id: setup
            uses: ./.github/actions/setup  #!
            with:
              cache: 1  #!
              undeclared: 1
          - run: echo ${{ steps.setup.outputs.path }}  #!
"""
BUILD_BEFORE = """
    on:
      workflow_call:
        inputs: {dropped: {}, flag: {type: string}, needed: {}}
        outputs: {tag: {value: a}}
        secrets: {OLD: {}}
"""
BUILD_AFTER = """
    on:
      workflow_call:
        inputs:
          {flag: {type: boolean}, needed: {required: true}, kept: {required: true, default: 1}}
        secrets: {OPTIONAL: {required: false}}
    jobs:
      docs: {uses: ./.github/workflows/docs.yml, secrets: inherit}
      a: {steps: [{run: "${{ secrets.OPTIONAL }} ${{ secrets.GITHUB_TOKEN }}"}]}
      d: {steps: [{run: "${{ secrets.SPARE || 1 }}"}]}
      b: {environment: main, steps: [{run: "${{ secrets.OF_THE_ENVIRONMENT }}"}]}
      c: {if: inputs.flag, steps: [{run: "${{ secrets.SOMETIMES }}"}]}
"""
SETUP_BEFORE = """
    inputs: {cache: {}}
    outputs: {path: {value: a}}
    runs: {steps: [{shell: bash, run: "${{ inputs.undeclared }}"}]}
"""
SETUP_AFTER = """
    inputs: {python: {required: true}, lax: {required: true}}
    runs:
      steps:
        - {shell: bash, run: "${{ inputs.undeclared }} ${{ inputs.python }}"}
        - {shell: bash, run: "[ -n '${{ inputs.lax }}' ]"}
"""


def test_untouched_callers(repo):
    callers, expected = marked_lines(workflows(callers=CALLERS))
    callable_, action = "on: workflow_call\n", ".github/actions/setup/action.yml"
    docs = callable_ + "jobs: {a: {steps: [{run: '${{ secrets.BUCKET }}'}]}}\n"
    base = workflows(
        build=BUILD_BEFORE, moved=callable_, closed=callable_, docs=docs, cron="name: Nightly\n"
    )
    head = workflows(build=BUILD_AFTER, moved=None, closed="on: push\n", cron="name: Daily\n")
    found = repo.review_change(
        RULE, callers | base | {action: SETUP_BEFORE}, head | {action: SETUP_AFTER}
    )
    assert places(found) == expected
    assert len(found) == len(expected)
    assert {each.origin for each in found} == {"made-stale"}
    assert any(each.summary.endswith("does not pass: `BUCKET`.") for each in found)


def test_old_flaws_stay_quiet_through_renames_and_moves(repo):
    old = "on: push\njobs:\n  {}: {{steps: [{{run: '${{{{ steps.{}.outcome }}}}'}}]}}\n"
    writes = "on: push\njobs:\n  a:\n    outputs: {{hw: '${{{{ steps.s.outputs.hw }}}}'}}\n"
    writes += "    steps: [{{id: s, run: '{}'}}]\n"
    base = workflows(
        renamed=old.format("a", "x"),
        source=old.format("a", "y") + "# and much else\n" * 20,
        mended=old.format("a", "z") + "]",
        inline=writes.format("echo hw=1 >> $GITHUB_OUTPUT"),
    )
    head = workflows(
        renamed=old.format("b", "x"),
        source=None,
        target=old.format("c", "y"),
        mended=old.format("a", "z"),
        inline=writes.format("python plan.py"),
    )
    assert repo.review_change(RULE, base, head | {"plan.py": "write('hw')\n"}) == ()


def test_gitlab(repo):
    root = """
        include: [.gitlab/*.yml, {template: Security.yml}]
        test:
          extends: [.rules, .from-the-template]  #!
          needs:
            - build  #!
            - {job: absent, optional: true}
            - "shards: [1]"
          script:
            - !reference [.login, script]  #!
        .unused: {needs: [build]}
    """
    files, expected = marked_lines({".gitlab-ci.yml": root})
    before = {".gitlab/jobs.yml": ".rules: {}\n.login: {}\nbuild: {}\nshards: {}\n"}
    found = repo.review_change(RULE, files | before, {".gitlab/jobs.yml": "shards: {}\n"})
    assert places(found) == expected
    assert len(found) == len(expected)


def test_calls_that_explode_are_admitted(repo):
    job = "{strategy: {matrix: {a: [1, 2, 3, 4, 5, 6]}}, uses: ./.github/workflows/loop.yml}"
    repo.commit()
    repo.commit(workflows(loop=f"on: workflow_call\njobs: {{a: {job}}}\n"))
    [gap] = repo.review(RULE).not_checked
    assert "expand too far" in gap.reason


def test_steps_that_come_too_early(repo):
    text = """
        on: push
        jobs:
          build:
            runs-on: ubuntu-latest
            steps:
              - uses: actions/setup-python@v5
              - uses: ./.github/actions/a  #!
              - {uses: actions/upload-artifact@v4, with: {name: wheel}}
          own-runner:
            needs: build
            runs-on: gpu
            steps: [uses: ./.github/actions/a]
          fetched:
            needs: own-runner
            runs-on: ubuntu-latest
            steps:
              - run: git clone "$URL" .
              - uses: ./.github/actions/a
              - {uses: actions/download-artifact@v4, with: {name: wheel}}
          racing:
            steps:
              - {uses: actions/download-artifact@v4, with: {name: wheel}}  #!
          polling:
            steps:
              - run: ./wait-for-build
              - {uses: actions/download-artifact@v4, with: {name: wheel}}
    """
    files, expected = marked_lines({".github/workflows/ci.yml": text})
    action = "runs: {using: composite, steps: [{run: a, shell: sh}]}"
    base = {".github/actions/a/action.yml": action}
    assert places(repo.review_change(RULE, base, files)) == expected
