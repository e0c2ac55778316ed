"""Graphs, their random walks, and node vectors."""
