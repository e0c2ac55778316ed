"""Training on a Dask cluster, from the `dask` extra. docs/dask.md has the methods."""

from shallownet.dask.dispatch import fit

__all__ = ["fit"]
