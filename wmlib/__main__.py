"""`python -m wmlib` is the same as `wmlib`."""

from wmlib.cli import main

main(prog_name="wmlib")
