"""Standard errors and tests for a fitted model."""
