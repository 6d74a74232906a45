"""Templates that are written with the public `Template` and `Game`."""
