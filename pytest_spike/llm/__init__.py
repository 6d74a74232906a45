"""Wire formats, provider faults, profiles and prices."""
