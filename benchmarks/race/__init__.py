"""The race against other libraries: `python -m benchmarks.race --help`."""
