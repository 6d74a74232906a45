"""What a batch asks: its plan, its contenders, what it keeps on a resume, and its statistics."""
