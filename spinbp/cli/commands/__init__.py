"""One module per command, loaded when it runs."""
