"""`reviewbot verify`: the only part that runs reviewed code.

A job makes a plan, a runner carries the plan out and returns raw measurements, and the job judges
those here, outside the runner.
"""
