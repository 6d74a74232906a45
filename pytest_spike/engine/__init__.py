"""One run of a batch: its wiring, which cell starts next, and the process that it runs in."""
