"""Checks what the user gave and turns it into arrays that are safe for the kernels."""
