"""All the rows of one call, wherever they live: in memory, in a stream or on a cluster."""
