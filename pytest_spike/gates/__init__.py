"""What templates and gates are written with. The built-in genres use nothing else."""
