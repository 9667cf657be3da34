"""The public questions, one to a module."""
