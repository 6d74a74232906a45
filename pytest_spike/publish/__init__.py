"""Audit, retest, and the feed of accepted games."""
