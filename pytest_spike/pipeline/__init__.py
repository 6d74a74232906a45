"""One cell, from generation to record."""
