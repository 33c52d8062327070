name: Review

on:
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review, edited, labeled, unlabeled]
  merge_group:

permissions:
  contents: read
  pull-requests: write

# Two runs at once could each post what the other has not posted yet.
concurrency:
  group: review-${{ github.event.pull_request.number || github.ref }}

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      # The base's reviewbot does the review, so that a change cannot rewrite its own reviewer.
      - uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6.1.0
        with:
          ref: ${{ github.base_ref || github.event.merge_group.base_ref }}
          persist-credentials: false
      - uses: ./
