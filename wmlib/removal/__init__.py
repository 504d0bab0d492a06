"""Running a model on a picture of any size: `tiles` bounds memory, `scales` finds marks, `regions` decides."""

from wmlib.models import backend  # noqa: F401
