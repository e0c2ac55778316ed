"""Radial basis features and kernel PCA."""
