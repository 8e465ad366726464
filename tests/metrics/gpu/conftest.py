import pytest


@pytest.fixture(autouse=True)
def tensors_stay_apart_from_numpy(request, monkeypatch):
    """NumPy takes the interpreter's tensors as arrays, but would refuse those on a GPU."""

    def refuse(*_, **__):
        raise TypeError("A tensor was given to NumPy without a download.")

    if request.node.get_closest_marker("gpu"):
        monkeypatch.setattr("torch.Tensor.__array__", refuse)
