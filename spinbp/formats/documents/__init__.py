"""What YAML and JSON share: from parsed lists and mappings to a model, and from a model to text."""
