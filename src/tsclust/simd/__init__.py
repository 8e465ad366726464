"""The decorators that compile and cache numba kernels, and the SIMD vector operations that they use."""
