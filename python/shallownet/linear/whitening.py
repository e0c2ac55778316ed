"""A basis in which a Hessian is the identity."""

import numpy as np
from scipy.linalg import lapack

from shallownet.engine.moments import Doubles


def whitening_basis(hessian: Doubles, least: float) -> Doubles:
    """B with B^T H B = I. It leaves out the directions whose curvature is below about `least`, and
    is orthogonal to them, so that an optimum found in it has the least norm."""
    factor, pivots, rank, _ = lapack.dpstrf(hessian.T, tol=least)
    basis = np.zeros((len(hessian), rank))
    if not rank or factor[0, 0] ** 2 <= least:
        return basis[:, :0]
    inverse = basis[:rank] = np.triu(lapack.dtrtri(factor[:rank, :rank])[0])
    if rank < len(hessian):
        flat = np.vstack([-inverse @ factor[:rank, rank:], np.eye(len(hessian) - rank)])
        flat = np.linalg.qr(flat)[0]
        basis -= flat @ (flat.T @ basis)
    return basis[np.argsort(pivots)]
