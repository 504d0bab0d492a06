"""Copy the lessons into DIR with their exercises' solutions as cells, for nbval: with_solutions.py DIR"""

import sys
from pathlib import Path

from wmlib import notebooks, pipeline

for path in pipeline.chosen([]):
    notebook = notebooks.read(path)
    notebook.cells += notebooks.solution_cells(notebook)
    notebooks.write(notebook, Path(sys.argv[1], path.name))
