"""One line for each target."""


def verdict(name: str, detail: str, met: bool) -> bool:
    print(f"{'ok    ' if met else 'MISSED'} {name:<22} {detail}", flush=True)
    return met
