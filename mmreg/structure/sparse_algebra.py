"""Products and principal components of large sparse matrices, on which SciPy mostly waits for memory."""

import numpy as np
from scipy import linalg, sparse

from mmreg.engine.kernels import compile_kernel
from mmreg.engine.vectors import prefetch

LARGE = 2**20  # entries. With fewer, compiling takes longer than it saves
_FETCHED_AHEAD = 6  # entries
_PER_CACHE_LINE = 16  # floats
_SPARE_COMPONENTS = 32  # they make the wanted ones converge sooner
_ITERATIONS = 3


def product(matrix: sparse.csr_array, dense: np.ndarray) -> np.ndarray:
    """`matrix @ dense`, for two of float32."""
    if matrix.nnz < LARGE:
        return matrix @ dense
    result = np.zeros((matrix.shape[0], dense.shape[1]), np.float32)
    arrays = matrix.indptr.astype(np.int64), matrix.indices, matrix.data, np.ascontiguousarray(dense), result
    compile_kernel(_add_product, *arrays, allocates=False)()
    return result


def _add_product(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, dense: np.ndarray, result: np.ndarray
) -> None:
    width = dense.shape[1]
    for row in range(len(result)):
        for entry in range(starts[row], starts[row + 1]):
            ahead = np.int64(columns[min(entry + _FETCHED_AHEAD, len(columns) - 1)]) * width
            for offset in range(0, width, _PER_CACHE_LINE):
                prefetch(dense, ahead + offset)
            column = np.uint32(columns[entry])
            value = values[entry]
            for k in range(width):
                result[row, k] += value * dense[column, k]


def principal_axes(rows: sparse.csr_array, n_components: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """(the mean row, columns × components), by a few steps of subspace iteration from a random start.

    The components that stand out converge in those steps. The others are as good as any, since they are noise.
    """
    by_column = rows.T.tocsr()
    mean = by_column @ np.full(rows.shape[0], 1 / rows.shape[0], np.float32)
    scores = np.random.default_rng(seed).standard_normal((rows.shape[0], n_components + _SPARE_COMPONENTS), np.float32)
    for _ in range(_ITERATIONS):
        scores = product(rows, product(by_column, scores - scores.mean(axis=0)))
        scores -= scores.mean(axis=0)
        scores = scores @ _whitening(scores)
    axes = product(by_column, scores)
    return mean, axes @ _whitening(axes)[:, :n_components]


def _whitening(matrix: np.ndarray) -> np.ndarray:
    """What `matrix` is multiplied by to give its left singular vectors, largest first. Those lost in rounding are 0."""
    squares, directions = linalg.eigh((matrix.T @ matrix).astype(float))
    is_real = squares > 1e-6 * squares[-1]
    scales = np.divide(1, np.sqrt(abs(squares)), out=np.zeros(len(squares)), where=is_real)
    return (directions * scales)[:, ::-1].astype(np.float32)
