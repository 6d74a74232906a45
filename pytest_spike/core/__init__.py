"""Config, cells, verdicts and records: plain models that know no genre."""
