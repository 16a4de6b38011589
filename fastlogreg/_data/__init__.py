"""Blocks hold rows of X; a source maps functions over its blocks and adds the results."""
