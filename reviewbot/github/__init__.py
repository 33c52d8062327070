"""Everything that talks to GitHub's API. It needs the `github` extra, so import it late."""
