"""Verdicts on games, from a pool of browsers here or on other machines."""
