"""Everything that stands in for a model: the scripted endpoint, its games, and the dry run."""
