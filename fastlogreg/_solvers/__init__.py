"""Algorithms that minimise an objective. They never see the data."""
