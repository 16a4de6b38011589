"""The loss plus the penalty over a source, and approximations of its curvature."""
