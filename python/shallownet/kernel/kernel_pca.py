"""Principal components in the feature space of a kernel."""

import warnings
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_kernels

from shallownet import _core
from shallownet.engine import constraints as c
from shallownet.engine.limits import check_bytes
from shallownet.engine.matrices import Matrix, check_finite, dense_rows, refuse_non_finite
from shallownet.engine.model import parameters
from shallownet.engine.moments import Doubles
from shallownet.engine.origin import middle_of
from shallownet.engine.rows import Rows, float_type
from shallownet.engine.threads import blas_threads_for
from shallownet.engine.training import seed_of
from shallownet.engine.transformer import Transformer, row_slices, rows_at
from shallownet.kernel import radial
from shallownet.kernel.centres import choose_centres
from shallownet.kernel.eigen import leading_pairs

_KERNELS = "rbf", "linear", "poly", "cosine", "precomputed"
_EXACT_ROWS = 2000
_LANDMARKS = 512, 4096  # the first and the most of "auto"
_ENOUGH = 0.99  # of the variance, which half of the landmarks must find
_MOST_DENSE_FEATURES = 4096  # beyond, the landmarks of sparse rows stay sparse
_AFFORDABLE_ROWS = 12_000  # for the exact method, once landmarks have proved too few


@parameters
class KernelPCA(Transformer):
    """PCA of the rows as a kernel sees them.

    Parameters
    ----------
    n_components
    kernel
        "rbf" is exp(-gamma |x - y|^2), and "poly" is (gamma x . y + coef0)^degree. There are also
        "linear" and "cosine". With "precomputed", X holds the kernel against the training rows.
    gamma
        "auto" is 1 / the sum of the features' variances.
    landmarks
        The components are sought in the span of so many landmarks, or with None of all rows, which
        is exact. "auto" is exact up to 2,000 rows, and then takes as many as the kernel needs.
    random_state, n_threads
        As for every model: see docs/training.md.

    Attributes
    ----------
    eigenvalues_ : ndarray
        Of the centred kernel matrix.
    landmarks_, dual_coef_, offset_ : ndarray
        A row's code is kernel(row, landmarks_) @ dual_coef_ - offset_. The linear kernel first
        subtracts a middle point of the landmarks from both sides: use `transform`.
    gamma_ : float

    Examples
    --------
    >>> import shallownet as sn
    >>> from sklearn.datasets import make_circles
    >>> X, inner = make_circles(200, factor=0.3, random_state=0)
    >>> code = sn.KernelPCA(1, gamma=4).fit_transform(X)[:, 0]
    >>> len(set(zip(code > 0, inner)))
    2
    """

    n_components: c.Count = 2
    _: KW_ONLY
    kernel: Annotated[str, c.one_of(*_KERNELS)] = "rbf"
    gamma: radial.Gamma = "auto"
    degree: Annotated[int, c.integer(1, 100)] = 3
    coef0: Annotated[float, c.number(0)] = 1.0
    landmarks: Annotated[Any, c.integer(1), c.one_of("auto"), c.NONE] = "auto"
    random_state: c.Seed = None
    n_threads: c.Threads = None

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
            self.eigenvalues_: Doubles
            self.landmarks_: Any
            self.dual_coef_: Doubles
            self.offset_: Doubles
            self.gamma_: float
            self.kernel_: tuple[str, int, float]  # its name, degree and coef0 at the fit
            self.exact_: bool

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components of dense or sparse X. y is ignored."""
        with self._fitting():
            X, k = self._rows(X, reset=True), int(self.n_components)
            n, asked = X.shape[0], self.landmarks
            self.gamma_ = radial.choose_gamma(self.gamma, X, self._parallel())
            self.kernel_ = self.kernel, self.degree, self.coef0
            most = _EXACT_ROWS if isinstance(asked, str) else asked or n
            self.exact_ = self.kernel == "precomputed" or n <= most
            if k > n or (k > most and not (self.exact_ or isinstance(asked, str))):
                raise ValueError(f"n_components={k} is more than n_samples={n} or the landmarks")
            found = None if self.exact_ else self._on_landmarks(X, k)
            self.exact_ = found is None
            values, coefficients, mean = found or self._exactly(X, k)
            # A component without variance gives codes of zero.
            real = values > (1e-7 if self._in_singles else 1e-12) * max(values[0], 0)
            peaks = np.take_along_axis(coefficients, np.abs(coefficients).argmax(axis=0)[None], 0)
            self.dual_coef_ = np.ascontiguousarray(coefficients * np.sign(peaks) * real)
            self.eigenvalues_ = np.where(real, values, 0)
            self.offset_ = mean @ self.dual_coef_
        return self

    def transform(self, X: Any) -> NDArray[Any]:
        """The code of each row."""
        X = self._rows(X)
        parts = row_slices(X.shape[0], len(self.dual_coef_) // 4 + 1)
        codes = np.vstack([self._mixed(rows_at(X, part), self.dual_coef_) for part in parts])
        return np.asarray(codes - self.offset_, float_type(X))

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)

    def _matrix(self, X: Matrix) -> Any:
        """The kernel between X and the landmarks, in double precision."""
        name, degree, coef0 = self.kernel_
        check_finite(X)
        if name == "precomputed":
            return X
        X, landmarks = X.astype(np.float64, copy=False), self._landmark_rows()
        if name in ("rbf", "linear") and not sparse.issparse(landmarks):
            X = X.toarray() if sparse.issparse(X) else X
            if name == "rbf":
                with np.errstate(over="ignore", invalid="ignore"):
                    return _finite(radial.between(X, landmarks, self.gamma_), X)
            origin = middle_of(landmarks)  # the components do not depend on it
            X, landmarks = X - origin, landmarks - origin
        options = {"gamma": self.gamma_, "degree": degree, "coef0": coef0}
        with np.errstate(over="ignore"):
            return _finite(pairwise_kernels(X, landmarks, name, filter_params=True, **options), X)

    def _landmark_rows(self) -> Any:
        """Sparse ones are kept as the arrays of a CSR matrix, which can be saved."""
        rows = self.landmarks_
        if isinstance(rows, tuple):
            return sparse.csr_array(rows, (len(rows[2]) - 1, self.n_features_in_))
        return rows

    def _keep_landmarks(self, X: Matrix, picked: Any) -> None:
        if sparse.issparse(X):
            rows = X[picked].astype(np.float64)
            self.landmarks_ = rows.data, rows.indices, rows.indptr
        else:
            self.landmarks_ = dense_rows(X, picked)

    @property
    def _in_singles(self) -> bool:
        return self.kernel_[0] == "rbf" and not (self.exact_ or isinstance(self.landmarks_, tuple))

    def _mixed(self, X: Matrix, mixer: Doubles, triangular: bool = False) -> NDArray[Any]:
        """The kernel against the landmarks, times a matrix."""
        if self._in_singles:
            return radial.features(
                X, self.landmarks_, self.gamma_, mixer, triangular, self._parallel()
            )
        return np.asarray(self._matrix(X) @ mixer)

    def _exactly(self, X: Matrix, k: int) -> tuple[Doubles, Doubles, Doubles]:
        """The eigenvalues, the coefficients of the landmarks, and each one's mean kernel."""
        n = X.shape[0]
        self.landmarks_ = None
        if self.kernel == "precomputed":
            _check_kernel_matrix(K := X)
        else:
            check_bytes(10 * n * n, f"the kernel matrix of {n:,} rows")
            self._keep_landmarks(X, slice(None))
            K = np.empty((n, n))
            for part in row_slices(n, n):
                K[part] = self._matrix(rows_at(X, part))
        mean = np.asarray(K.mean(axis=0, dtype=np.float64)).ravel()
        values, vectors = leading_pairs(K, k, self.n_threads, mean)
        # Below this, an eigenvalue is the rounding of the centring.
        values = np.where(values > 1e-14 * n * np.abs(mean).max(), values, 0)
        return values, (vectors - vectors.mean(axis=0)) / np.sqrt(np.where(values, values, 1)), mean

    def _on_landmarks(self, X: Matrix, k: int) -> tuple[Doubles, Doubles, Doubles] | None:
        """PCA of Nystrom features. Those of half the landmarks are the leading half, so comparing
        the two tells whether more would gain anything. None if the exact method is the faster."""
        n, automatic = X.shape[0], isinstance(self.landmarks, str)
        m = min(max(_LANDMARKS[0], 8 * k), n) if automatic else int(self.landmarks)
        random = np.random.default_rng(seed_of(self.random_state))
        while True:
            check_bytes(64 * m * m, f"{m:,} landmarks")
            if sparse.issparse(X) and X.shape[1] > _MOST_DENSE_FEATURES:
                self._keep_landmarks(X, random.choice(n, m, replace=False))
            else:
                self.landmarks_ = choose_centres(X, m, self.kernel == "rbf", random, self.n_threads)
            ridge = radial.least_ridge(self.landmarks_, self.gamma_) if self._in_singles else 1e-12
            with blas_threads_for(m**3):
                T = radial.whitening(own := self._matrix(self._landmark_rows()), ridge)
            scatter, mean = self._scatter(X, T)
            values, axes = leading_pairs(scatter, k, self.n_threads)
            if not automatic or m == n:
                break
            half = leading_pairs(scatter[: m // 2, : m // 2], min(k, m // 2), self.n_threads)[0]
            if half.sum() >= _ENOUGH * values.sum():
                break
            if n <= min(20 * m, _AFFORDABLE_ROWS):
                return None
            if m >= _LANDMARKS[1]:
                warnings.warn(
                    f"{m:,} landmarks are too few for this kernel: raise landmarks, or lower gamma",
                    ConvergenceWarning,
                    stacklevel=3,
                )
                break
            m = min(2 * m, n, _LANDMARKS[1])
        # T^T K T = I, so this undoes T.
        return values, T @ axes, mean @ T.T @ own

    def _scatter(self, X: Matrix, T: Doubles) -> tuple[Doubles, Doubles]:
        """Of the whitened features, around their mean, and that mean."""
        n, m = X.shape[0], len(T)
        scatter, sums, origin = np.zeros((m, m)), np.zeros(m), None
        for part in row_slices(n, m // 16 + 1):
            features = self._mixed(rows_at(X, part), T, triangular=True)
            if origin is None:
                origin = features.mean(axis=0, dtype=np.float64).astype(features.dtype)
            if self._in_singles:
                scatter += _core.gram_matrix(Rows.of(features, origin, 1), None, self._parallel())
            else:
                centred = features - origin
                scatter += centred.T @ centred
            sums += features.sum(axis=0, dtype=np.float64)
        gap = sums / n - origin
        return scatter - n * np.outer(gap, gap), sums / n


def _finite(matrix: Any, X: Matrix) -> Any:
    if not np.isfinite(matrix).all():
        refuse_non_finite(X)
    return matrix


def _check_kernel_matrix(K: Matrix) -> None:
    if K.shape[0] != K.shape[1]:
        raise ValueError(f"a precomputed kernel must be square; its shape is {K.shape}")
    probe = np.random.default_rng(0).normal(size=K.shape[0]).astype(float_type(K))
    left, right = K @ probe, probe @ K
    if np.linalg.norm(left - right) > 1e-4 * np.linalg.norm(left):
        raise ValueError("a precomputed kernel must be symmetric")
