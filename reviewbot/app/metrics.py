"""Prometheus metrics. No label names a repository or a person."""

from prometheus_client import Counter, Gauge, Histogram

DELIVERIES = Counter("reviewbot_deliveries", "Webhook deliveries", ["outcome"])
WEBHOOK_SECONDS = Histogram("reviewbot_webhook_seconds", "Time to answer a delivery")
JOBS = Counter("reviewbot_jobs", "Attempts at jobs", ["job", "outcome"])
UNFINISHED = Gauge("reviewbot_unfinished_jobs", "Jobs waiting or running anywhere", ["queue"])
RECOVERED = Counter("reviewbot_recovered_jobs", "Jobs taken over from a lost worker")
REDELIVERIES = Counter("reviewbot_redeliveries", "Missed deliveries that were asked for again")
FAILED_REVIEWS = Counter("reviewbot_failed_reviews", "Reviews that could not be made")
REVIEW_SECONDS = Histogram(
    "reviewbot_review_seconds",
    "Time to review a pull request",
    buckets=(0.5, 1, 2, 5, 10, 30, 60, 300, 900),
)
