"""The merge-and-serve shop game: its briefs, design, rules, player and gates."""
