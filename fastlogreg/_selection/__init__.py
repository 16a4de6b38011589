"""Choosing the penalty: grids of C, folds and their scores."""
