"""`run` and `load`, and what the commands do with a run. It knows no one kind of experiment."""
