"""Model backends, and the one request and reply that they all speak."""
