"""What a batch keeps on disk: its ledger, its records file and its games."""
