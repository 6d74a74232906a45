"""What can make a game: the built-in agent, a runner, a folder, or the dry run."""
