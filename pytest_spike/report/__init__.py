"""The reports: a page, Markdown, CSV, JSON and lines for a terminal."""
