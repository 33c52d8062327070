name: reviewbot
description: Review a pull request or a merge queue's entry, without running any of its code.

inputs:
  fail-on:
    description: "The least severity that fails the job: blocker, warning or never"
    default: blocker
  post:
    description: Whether to comment on the pull request, where the token may
    default: "true"
  token:
    description: Reads the repository and the pull request, and posts the review
    default: ${{ github.token }}
  python:
    description: A Python of 3.11 or newer on the runner. By default, one is set up.
    default: ""
  ai-key:
    description: >-
      A secret key for Anthropic, or for the provider that the environment names. With one, Claude
      reviews too, and is sent the code.
    default: ""

# The workspace may hold the pull request's files, so no step runs there, and -I keeps the current
# folder and PYTHONPATH off Python's import path.
#
# The Python that is set up finds libpython by itself only under /opt/hostedtoolcache, which few
# self-hosted runners use. So each step that starts it puts its lib folder on LD_LIBRARY_PATH.
runs:
  using: composite
  steps:
    - name: Set up Python
      id: python
      if: inputs.python == ''
      uses: actions/setup-python@ece7cb06caefa5fff74198d8649806c4678c61a1 # v6.3.0
      with:
        python-version: "3.13"
        update-environment: false # later steps of the job keep their own Python

    - name: Install reviewbot
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        HAS_KEY: ${{ inputs.ai-key != '' }} # not the key, since packages may run code to install
        PYTHON: ${{ inputs.python }}
        SET_UP: ${{ steps.python.outputs.python-path }}
      run: |
        [ -z "$SET_UP" ] || export LD_LIBRARY_PATH="${SET_UP%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        case "$HAS_KEY,${REVIEWBOT_AI_PROVIDER:-}" in
          true,bedrock) extras=github,bedrock ;;
          true,*) extras=github,ai ;;
          *) extras=github ;;
        esac
        "${PYTHON:-$SET_UP}" -I -m venv --clear reviewbot-action
        reviewbot-action/bin/python -I -m pip install --quiet --disable-pip-version-check \
          "${GITHUB_ACTION_PATH}[$extras]"

    - name: Review
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        AI_KEY: ${{ inputs.ai-key }}
        FAIL_ON: ${{ inputs.fail-on }}
        POST: ${{ inputs.post }}
        GITHUB_TOKEN: ${{ inputs.token }}
        REVIEWBOT_CACHE_DIR: ${{ runner.temp }}/reviewbot-cache
        SET_UP: ${{ steps.python.outputs.python-path }}
      # With exec, the signal of a cancel reaches reviewbot and not only the shell.
      run: |
        [ -z "$SET_UP" ] || export LD_LIBRARY_PATH="${SET_UP%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        exec reviewbot-action/bin/python -I -m reviewbot.cli.action action \
          --fail-on "$FAIL_ON" --post "$POST"
