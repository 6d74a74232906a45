"""The types that every other package shares. They know no genre, and touch no file."""
