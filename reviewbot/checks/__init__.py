"""The rules, a file or a folder each. Nothing else registers a rule.

`dropped_patch.py` is the rule `dropped-patch`. Its docstring is its manual page, and it defines
`SEVERITY`, `check(context)` and, if it has settings of its own, `Options`. Every file here is
imported at start-up, so heavy packages are imported where they are used.
"""
