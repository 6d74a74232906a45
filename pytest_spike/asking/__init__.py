"""Buying a reply from a model: prices, pacing, retries, and whose fault a failure is."""
