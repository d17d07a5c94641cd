"""The ready experiments that ship with sayso."""

from importlib import resources


def shipped() -> dict[str, str]:
    """The text of each config, by its name. Its first line says what it is for."""
    files = sorted(resources.files(__name__).iterdir(), key=lambda file: file.name)
    return {
        file.name.removesuffix(".toml"): file.read_text("utf-8")
        for file in files
        if file.name.endswith(".toml")
    }
