"""Writing and judging by asking a chat model, on any engine."""
