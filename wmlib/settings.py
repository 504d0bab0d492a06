"""Where wmlib's own files lie."""

from pathlib import Path

PACKAGE = Path(__file__).parent
WEIGHTS = PACKAGE / "weights"
# A wheel carries the course inside the package; in a checkout it lies beside it.
COURSE = PACKAGE / "course" if (PACKAGE / "course").is_dir() else PACKAGE.parent
SAMPLES = COURSE / "data" / "samples"
RESULTS = COURSE / "data" / "results"
