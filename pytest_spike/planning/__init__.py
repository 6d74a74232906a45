"""From flags and config to a plan of cells, and the identity of its experiment."""
