"""Networks as kernels, which play and learn without torch."""
