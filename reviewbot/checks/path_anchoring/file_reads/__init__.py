"""The files that a test opens by a path relative to the current directory.

`collect` finds a module's tests, `flow` follows each one without running it, `library` knows what
the standard library and common loaders do with a path, and `surroundings` looks for the mocks and
changes of directory that would make a read harmless.
"""
