"""What an import, a dotted name or a call's keyword resolves to, without running anything."""
