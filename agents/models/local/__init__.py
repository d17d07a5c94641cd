"""Models run in this process, with transformers."""
