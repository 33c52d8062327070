"""Results as text, JSON, Markdown, comments, SARIF or annotations. Renderers do no I/O."""
