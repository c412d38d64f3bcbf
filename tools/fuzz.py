"""Run many random programs on NumPy and on ndx, and print each one on which they differ.

python -m tools.fuzz 100000             step by step, which tests deferral and compiles nothing
python -m tools.fuzz 300 --compiled     as kernels, on several threads
"""

import argparse
import sys

from tests.fuzz import limits
from tests.fuzz.programs import run_program
from tests.fuzz.twins import Mismatch


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first program's seed")
    parser.add_argument("--compiled", action="store_true")
    options = parser.parse_args()
    tables = (limits.TASKS, limits.BLOCKS) if options.compiled else ()
    mismatches = 0
    with limits.tier(options.compiled):
        for done, seed in enumerate(range(options.first, options.first + options.count), 1):
            try:
                run_program(seed, *tables)
            except Mismatch as mismatch:
                mismatches += 1
                print(mismatch.__notes__[-1], mismatch, "", sep="\n", flush=True)
            if done % max(options.count // 20, 1) == 0 or done == options.count:
                print(f"# {done} programs, {mismatches} mismatches", flush=True)
    return bool(mismatches)


if __name__ == "__main__":
    sys.exit(main())
