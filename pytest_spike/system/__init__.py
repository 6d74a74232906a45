"""The machine around a run: its folders, its interpreter, the user's modules, and what must stay private."""
