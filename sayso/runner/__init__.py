"""Playing trials: the one episode loop, concurrency and the journal. It knows no game."""
