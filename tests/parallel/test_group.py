import gc
import weakref

import pytest

from tsclust.errors import UserError
from tsclust.parallel.group import Group


def in_agreed(action):
    with Group().agreed():
        action()


@pytest.mark.parametrize("call", [in_agreed, Group().on_root])
def test_a_refusal_frees_what_its_frames_hold_without_the_cycle_collector(call):
    held = []

    def refuse():
        resource = Group()
        held.append(weakref.ref(resource))
        raise UserError("no")

    gc.disable()
    try:
        try:
            call(refuse)
        except UserError as error:
            assert str(error) == "no"
        assert held[0]() is None
    finally:
        gc.enable()
