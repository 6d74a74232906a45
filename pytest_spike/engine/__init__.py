"""Scheduling, the cell pipeline, budgets, breakers, preflight and publishing."""
