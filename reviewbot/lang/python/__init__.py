"""Facts about Python source, all read from one `ast` tree per file."""
