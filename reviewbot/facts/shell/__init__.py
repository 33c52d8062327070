"""What a shell script would run, worked out without running it.

`syntax` parses, `words` expands, `state` holds what is known, and `trace` follows a script and
lists its commands with their arguments and directories.
"""
