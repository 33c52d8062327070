"""The pipeline of a review, and what is built on it: waivers, `--fix` and replays."""
