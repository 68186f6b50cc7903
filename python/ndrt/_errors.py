"""The exception for a bad matrix."""

import numpy as np


class LinAlgError(np.linalg.LinAlgError):
    """A matrix is singular, not positive definite or not finite, or a solver did not converge."""

    def __init__(self, message: str, indices: tuple[int, ...] = ()) -> None:
        super().__init__(message)
        self.indices = indices
