"""Statistics, the decision, and the reports, as pure functions of the ledger."""
