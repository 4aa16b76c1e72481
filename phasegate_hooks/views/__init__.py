"""Results as terminal text, JSON, Markdown, HTML and CI annotations."""
