"""Break each rule that keeps deferral invisible, and show a program by which the fuzzer finds out.

python -m tools.mutations
"""

import sys

from tests.fuzz.mutations import MUTATIONS, first_catch


def main() -> int:
    missed = 0
    for name in MUTATIONS:
        mismatch = first_catch(name)
        missed += mismatch is None
        print(f"# {name}", mismatch.__notes__[-1] if mismatch else "NOT CAUGHT", "", sep="\n")
    return missed


if __name__ == "__main__":
    sys.exit(main())
