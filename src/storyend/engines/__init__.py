"""Engines, each of which runs a chat model: llama.cpp in this process, a server, or transformers."""
