"""The networks, and their files. Importing this package loads TensorFlow."""

from wmlib.models import backend  # noqa: F401
