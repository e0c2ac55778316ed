"""Keyed vectors: look-up, similarity and exchange formats."""
