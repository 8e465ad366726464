"""The one array type that annotations use. Docstrings give shapes and element types."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
DeviceArray = Any  # a NumPy array, or a PyTorch tensor on a GPU
