"""Where a model comes from: a checkpoint, a name with a prefix such as `hf:`, or a Python function."""
