"""From a file, to the commands that it holds, their entry points, and the parsers of those.

    found = commands(snapshot, path)                 # read.py; `found.unreadable` has the gaps
    for command in found.commands:
        if entry := entry_of(snapshot, command):     # entry.py
            parser = parser_of(snapshot, entry.path, entry.function)  # parsers/
            run = run_of(snapshot, command, entry)   # runs.py; the config, with its overrides

`kinds.py` says from a path alone which files may hold commands, and which are dated. They are
scripts, workflows, GitLab CI files, Makefiles, tox files, Dockerfiles, other YAML, Python, Markdown
and reST. The scripts that a command starts are followed, so `command.site` may be in another file.

A `Command` (`shell/command.py`) has its `words`, its `argv` without launchers, and the `folders`
that it may run in. Only a `cd`, or a file such as a workflow, fixes the folder. Otherwise all those
above the file are offered, and `$PWD` is the first. `command.paths(word)` resolves a word in each.

A word is a `Text` (`shell/text.py`): a string whose `site` is the file and line where it is
written, which may be a variable's assignment in a sourced file. What is not known:

- `UNKNOWN` stands in a word for what only a run would know; `word.unknowns` has the names.
  A word that starts with it may be several, as `"$@"` is.
- A word that a condition decides ends in `UNKNOWN`, so it is safe to skip all that hold it. To use
  such a word, ask for `word.if_passed`.
- Flags whose program is out of sight come as a command whose first word is `UNKNOWN`. Examples are
  a variable that nothing here uses, and the keys of a test config.
"""
