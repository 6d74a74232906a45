"""Genres. A template owns its briefs, prompts, design stage, gates and failure classes."""
