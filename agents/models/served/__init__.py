"""Models behind a server: a paid API, or one's own."""
