"""The built-in templates, and the catalog that finds a template by its name."""
