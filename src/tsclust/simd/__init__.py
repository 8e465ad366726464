"""What kernels are made of: the decorators that compile and cache them, and vector lanes."""
