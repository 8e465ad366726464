import pytest

from tsclust.metrics.registry import metric_names
from tsclust.settings import ClusterSettings

from jobs import python


@pytest.mark.parametrize("name", metric_names())
def test_the_settings_take_and_explain_each_metric(name):
    field = ClusterSettings.model_fields["metric"]
    assert ClusterSettings(k=2, metric=name).metric == name
    assert f"`{name}`" in field.title and f"`{name}`" in field.description


def test_traits_load_no_kernels_and_no_gpu_library():
    program = (
        "import sys; from tsclust.metrics.registry import traits_of; traits_of('dtw'); "
        "print([name for name in sys.modules if name == 'torch' or name.endswith(('.elastic', '.metric'))])"
    )
    assert python("-c", program).stdout.strip() == "[]"
