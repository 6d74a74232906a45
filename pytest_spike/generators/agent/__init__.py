"""The designer, the reviewer, and the builder with its tools and workspace."""
