"""A report as text, JSON or Markdown. Renderers do no I/O."""
