"""Each parser on a megabyte of its worst text, beside a tenth of it in the same run."""

import random
import sys
import time

from benchmarks.targets import verdict
from tests.parsers import PARSERS, PIECES

SMALL, LARGE, MOST_GROWTH, TRIED_AT_FULL_SIZE = 100_000, 1_000_000, 20, 3


def seconds(parse, unit: str, length: int) -> float:
    text, start = (unit * (length // len(unit) + 1))[:length], time.process_time()
    parse(text)
    return time.process_time() - start


def main() -> int:
    """A text is one piece or a few, over and over: that is what makes a pattern backtrack."""
    rng, met = random.Random(0), []
    units = [*PIECES, *("".join(rng.choices(PIECES, k=rng.randint(2, 4))) for _ in range(150))]
    for name, parse in PARSERS.items():
        slowest = sorted(units, key=lambda unit: seconds(parse, unit, 8000))[-TRIED_AT_FULL_SIZE:]
        times = [[seconds(parse, unit, n) for n in (SMALL, LARGE)] for unit in slowest]
        # Below a millisecond, a time is mostly noise.
        growth = max(large / max(small, 0.001) for small, large in times)
        detail = f"{growth:.0f}× for ten times the text, {max(t[1] for t in times):.2f} s at most"
        met.append(verdict(name, f"{detail} (target {MOST_GROWTH}×)", growth <= MOST_GROWTH))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
