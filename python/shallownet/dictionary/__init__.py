"""Sparse coding over a learned dictionary."""
