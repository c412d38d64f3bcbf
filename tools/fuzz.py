"""Compare ndx with NumPy on many random cases, and print each one on which they differ.

python -m tools.fuzz programs 100000   whole programs, run step by step: this tests deferral
python -m tools.fuzz kernels 300       whole programs, compiled
python -m tools.fuzz nests 20000       a few kernels, on many shapes and strides in guarded memory
"""

import argparse
import faulthandler
import sys

from tests.fuzz import limits, nests
from tests.fuzz.programs import run_program

NESTS = [(name, dtype) for name in nests.PROGRAMS for dtype in nests.DTYPES]
CASES = {
    "programs": run_program,
    "kernels": lambda seed: run_program(seed, limits.TASKS, limits.BLOCKS),
    # Neighbouring seeds share their kernels. 9 is prime to the table's length.
    "nests": lambda seed: nests.run_nest(seed, *NESTS[seed // 200 * 9 % len(NESTS)]),
}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kind", choices=CASES)
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first case's seed")
    options, mismatches = parser.parse_args(), 0
    faulthandler.enable()
    with limits.tier(compiled=options.kind != "programs"):
        for done in range(1, options.count + 1):
            try:
                CASES[options.kind](options.first + done - 1)
            except AssertionError as mismatch:
                mismatches += 1
                print(*getattr(mismatch, "__notes__", [])[-1:], mismatch, "", sep="\n", flush=True)
            if done % max(options.count // 20, 1) == 0 or done == options.count:
                print(f"# {done} cases, {mismatches} mismatches", flush=True)
    return bool(mismatches)


if __name__ == "__main__":
    sys.exit(main())
