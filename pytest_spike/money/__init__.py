"""The budget, and what cells are expected to cost and take. All of it is pure."""
