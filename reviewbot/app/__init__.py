"""The GitHub App: a webhook, a durable queue, and the work on each pull request."""
