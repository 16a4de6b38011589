"""Rough costs, in nanoseconds on one core of a current server.

Decisions compare these counts and never read a clock, so that fits repeat exactly. Only their
ratios matter, and only within a factor of about two.
"""

READ = 0.35  # one dense entry, from memory
STAGE = 0.2  # converting and centring it in cache
SPARSE_ENTRY = 0.9  # gathering or scattering for one stored entry
MULTIPLY_ADD = 0.02  # in a float64 matrix product; half of that in float32
LAPACK_MULTIPLY_ADD = 0.06
SCORE = 2.5  # the loss of one row and class
VECTOR_ENTRY = 0.5  # one entry of a NumPy expression
CALL = 30_000.0  # the Python around a kernel
STREAMED_BYTE = 1.0  # reading and decoding it
ROUND_TRIP = 1e7  # to the workers of a cluster
