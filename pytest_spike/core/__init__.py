"""Config, cells, verdicts and records: plain models with no I/O."""
