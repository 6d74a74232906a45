"""What is checked before every run. None of it is billed."""
