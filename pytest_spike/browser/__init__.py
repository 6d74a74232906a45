"""Chromium: finding it, containing it, its clock and its mouse."""
