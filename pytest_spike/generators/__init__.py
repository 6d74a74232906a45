"""What can make a game: the built-in agent, a user's runner, or the dry run."""
