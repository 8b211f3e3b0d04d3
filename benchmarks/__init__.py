"""Speed, memory and accuracy beside pyFM and LaPy. See `python -m benchmarks --help`."""
