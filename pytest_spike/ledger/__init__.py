"""The ledger and the records file: their rows, their storage, and replay."""
