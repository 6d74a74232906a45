"""Searching for input that leads to a goal, in a copy of the game whose state can be saved and restored."""
