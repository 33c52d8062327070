# Runs one job of `reviewbot verify --runner actions`. Copy this file to .github/workflows/ on the
# default branch, and set these repository variables (docs/fleet.md in reviewbot says more):
#
#   REVIEWBOT_SOURCE  where pip gets reviewbot: git+https://HOST/OWNER/reviewbot@FULL_SHA,
#                     or https://HOST/FILE.whl#sha256=DIGEST
#   REVIEWBOT_RUNNER  the label of your GPU runners
#   REVIEWBOT_PYTHON  optional: a Python of 3.11 or newer, if python3 is older
#
# Add no secret, no cache, and no step that runs anything from the folder `change`.
name: reviewbot verify
# reviewbot finds its run by the request in this title.
run-name: reviewbot ${{ inputs.job }} at ${{ inputs.head }} (${{ inputs.request }})

on:
  workflow_dispatch:
    inputs:
      head:
        description: The full SHA of the commit to run
        type: string
        required: true
      base:
        description: The full SHA of the base, whose settings declare the job
        type: string
        required: true
      job:
        description: The job's name
        type: string
        required: true
      request:
        description: 32 hex digits that no other dispatch has
        type: string
        required: true
      experiment:
        description: A test and a patch of the model's, in base64, to run in the job's place
        type: string
        default: ""

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  measure:
    runs-on: ${{ vars.REVIEWBOT_RUNNER || 'self-hosted' }}
    timeout-minutes: 360
    env:
      HEAD_SHA: ${{ inputs.head }}
      BASE_SHA: ${{ inputs.base }}
      JOB: ${{ inputs.job }}
      REQUEST: ${{ inputs.request }}
      EXPERIMENT: ${{ inputs.experiment }}
      SOURCE: ${{ vars.REVIEWBOT_SOURCE }}
    steps:
      - name: Check the inputs and REVIEWBOT_SOURCE
        run: |
          require() { [[ "$1" =~ ^($2)$ ]] || { echo "::error::$3"; exit 1; }; }
          require "$HEAD_SHA" '[0-9a-f]{40}' 'head must be a full SHA'
          require "$BASE_SHA" '[0-9a-f]{40}' 'base must be a full SHA'
          require "$JOB" '[A-Za-z0-9][A-Za-z0-9_.-]{0,63}' 'job must be the name of a job'
          require "$REQUEST" '[0-9a-f]{32}' 'request must be 32 hex digits'
          require "$EXPERIMENT" '[A-Za-z0-9+/=]*' 'experiment must be base64'
          require "$SOURCE" 'git\+https://[^[:space:]#]+@[0-9a-f]{40}|https://[^[:space:]#]+#sha256=[0-9a-f]{64}' \
            'the variable REVIEWBOT_SOURCE must pin reviewbot by a full SHA or a sha256'

      - name: Install reviewbot
        # Not in the workspace, where an earlier run may have left files for Python to import.
        working-directory: ${{ runner.temp }}
        env:
          PYTHON: ${{ vars.REVIEWBOT_PYTHON || 'python3' }}
        run: |
          "$PYTHON" -I -m venv reviewbot
          reviewbot/bin/python -I -m pip install --quiet --disable-pip-version-check "$SOURCE"

      - name: Fetch the commits
        uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6.1.0
        with:
          ref: ${{ env.HEAD_SHA }}
          path: change
          fetch-depth: 0 # every branch, for the base and the merge base
          persist-credentials: false

      - name: Measure
        working-directory: ${{ runner.temp }}
        # With exec, the signal of a cancel reaches reviewbot and not only the shell.
        run: |
          exec reviewbot/bin/reviewbot measure --repo "$GITHUB_WORKSPACE/change" \
            --base "$BASE_SHA" --head "$HEAD_SHA" --job "$JOB" --request "$REQUEST" \
            --experiment "$EXPERIMENT" --output measurements.json

      - name: Upload the measurements
        uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: reviewbot-measurements
          path: ${{ runner.temp }}/measurements.json
          if-no-files-found: error
          retention-days: 3

      - name: Remove containers that a killed run left
        if: failure() || cancelled()
        run: |
          if command -v docker > /dev/null; then
            docker ps --all --quiet --filter "label=reviewbot.request=$REQUEST" |
              xargs --no-run-if-empty docker rm --force --volumes
          fi
