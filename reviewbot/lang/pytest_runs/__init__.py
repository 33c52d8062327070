"""Where the repository runs pytest from, and which tests each run collects."""
