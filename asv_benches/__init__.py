"""The dashboard's benchmarks. Their workloads are those of the races, in benchmarks/."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))  # last, so that the ndx under test comes first
