"""Everything that decides whether and when money is spent, and the one place that spends it."""
