import sys
from pathlib import Path

# `python -m` puts the current folder, which may be the reviewed tree, first on the import path.
if not sys.flags.safe_path and Path(sys.path[0]) == Path.cwd():
    del sys.path[0]

from reviewbot.cli import main

main()
