"""What a shell script would run, worked out without running it.

`parser` builds the tree that `syntax` defines, `words` expands, `state` holds what is known, and
`trace` follows a script and lists its commands with their arguments and directories. `written`
lists them without following it. `text` keeps the place of each word on the way.
"""
