import gc
import os
import sys
from pathlib import Path


def main() -> None:
    import signal  # only once the path is safe

    # Importing takes long enough for a Ctrl-C, which has nothing to tidy yet.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Modules and syntax trees are many small, lasting objects; collecting often only costs time.
    gc.set_threshold(500_000)
    # Pydantic would read the metadata of every installed package for them, and we need none.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    from reviewbot import cli

    cli.main()


if __name__ == "__main__":
    # `python -m` puts the current folder, which may be the reviewed tree, first on the import path.
    if not sys.flags.safe_path and Path(sys.path[0]) == Path.cwd():
        del sys.path[0]
    main()
