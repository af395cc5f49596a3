"""A change of coordinates in which gradient descent on a linear model has an easy time.

Columns in different units, or correlated ones, make the loss a long narrow valley: any learning rate is too
large across it or too small along it. In whitened coordinates the valley is a round bowl.
"""

from __future__ import annotations

import numpy as np

from tinygrad_edu.data.checks import Floats
from tinygrad_edu.data.preprocess import StandardScaler

FLAT = 1e-10  # a direction with this little spread, next to the largest, is only rounding error


def whitening(X: Floats, ridge: float = 0.0, decorrelate: bool = True) -> tuple[Floats, Floats]:
    """`center` and `basis`, such that basis.T @ (covariance of X + ridge * I) @ basis is the identity.

    The new coordinates are (X - center) @ basis. Without `decorrelate` the columns are only rescaled.
    """
    rows, width = X.shape
    scaler = StandardScaler().fit(X)
    scale = np.hypot(scaler.scale, np.sqrt(ridge))
    if not decorrelate:
        return scaler.mean, np.diag(1 / scale)

    # R.T @ R is the matrix to invert. Forming that product would lose half of the digits; QR does not.
    R = np.diag(np.sqrt(ridge) / scale)
    for block in np.array_split(X, 1 + rows // max(2000, 4 * width)):
        stacked = np.vstack([R, (block - scaler.mean) / (scale * np.sqrt(rows))])
        R = np.asarray(np.linalg.qr(stacked, mode="r"))
    _, spread, directions = np.linalg.svd(R)
    flat = spread <= FLAT * spread[0]
    basis = directions.T / scale[:, None] / np.where(flat, np.inf, spread)

    # With collinear columns many weights fit equally well. Keep to the shortest, as the pseudo-inverse does.
    idle = np.where(np.abs(directions[flat]) > FLAT, directions[flat], 0).T / scale[:, None]
    idle = np.linalg.qr(idle)[0]
    return scaler.mean, basis - idle @ (idle.T @ basis)
