import os
import tempfile

# Set before anything is imported, and inherited by subprocesses: tests never touch the user's cache.
_cache = tempfile.TemporaryDirectory()
os.environ["XDG_CACHE_HOME"] = _cache.name
