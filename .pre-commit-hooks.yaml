- id: reviewbot
  name: reviewbot
  description: Review what the commit changes, and stop it on a blocker.
  language: python
  entry: reviewbot check --staged
  args: [--offline]
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
  # A change can break files that it does not touch, and may hold nothing but a deletion or a
  # submodule's pin, for which pre-commit lists no file.
  pass_filenames: false
  always_run: true
  # Otherwise a pass would hide the warnings, and what was not checked.
  verbose: true
