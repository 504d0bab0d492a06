"""Copy the lessons into DIR for nbval, with their exercises' solutions as cells: with_solutions.py DIR"""

import sys
from pathlib import Path

from wmlib import notebooks, pipeline

# No check in a lesson depends on how much it trains or scores, and a laptop must get through them all in minutes.
MOST = {"epochs": 1, "steps": 4, "seeds": 1, "test_pairs": 2, "collected": 12, "side": 128}

for path in pipeline.chosen([]):
    notebook = notebooks.read(path)
    own = notebooks.defaults(notebook)
    (parameters,) = (cell for cell in notebook.cells if "parameters" in notebooks.tags(cell))
    parameters.source += "".join(f"\n{name} = {min(own[name], most)}" for name, most in MOST.items() if name in own)
    notebook.cells += notebooks.solution_cells(notebook)
    notebooks.write(notebook, Path(sys.argv[1], path.name))
