PREFIX = "hf:"  # of a Hugging Face model's name. It stands here, where reading it imports no torch
