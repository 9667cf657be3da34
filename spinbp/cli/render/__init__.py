"""One module per output format. Each has `render(report, *, on_terminal)`, which yields the bytes to write."""
