"""The rules, one to a file. Nothing else registers a rule.

`dead_helper.py` is the rule `dead-helper`. Its docstring is its manual page, and it defines
`SEVERITY`, `check(context)` and, if it has settings of its own, `Options`. Every file here is
imported at start-up, so heavy packages are imported where they are used.
"""
