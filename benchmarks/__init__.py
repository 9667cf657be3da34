"""spinbp's speed and memory, measured. docs/performance.md gives the method."""
