"""The merge-and-serve shop game: its design schema, rules, player and gates."""
