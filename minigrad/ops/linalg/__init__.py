"""Products, matrices and norms."""

from minigrad.ops.linalg import affine, matrices, norms, products, spectra

__all__ = ["affine", "matrices", "norms", "products", "spectra"]
