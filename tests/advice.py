"""Follows the advice in an error message, to check that each remedy gets the user further."""

import pytest

from tsclust.errors import UserError


def section(settings, name):
    """Return the settings of one section by their short keys: `{"input.id": "a"}` gives `{"id": "a"}`."""
    prefix = f"{name}."
    return {key.removeprefix(prefix): value for key, value in settings.items() if key.startswith(prefix)}


def with_remedy(settings, remedy):
    """Return the settings as a remedy changes them. None leaves a key out."""
    return {key: value for key, value in {**settings, **remedy}.items() if value is not None}


def follow_advice(attempt, settings=None, match=None):
    """Check that `attempt(settings)` is refused, and that each remedy gets further. Return what each gives.

    `settings` maps `section.key` to values. A remedy gets further if the attempt then succeeds, or fails
    with a message that has not come before. The remedies of that message are followed in turn.
    The list has the attempt's result, or that later `UserError`, for each remedy of the first message.
    """
    settings = settings or {}
    with pytest.raises(UserError, match=match) as refusal:
        attempt(settings)
    assert refusal.value.remedies, f"no remedy in: {refusal.value}"
    return _outcomes(attempt, settings, [refusal.value])


def _outcomes(attempt, settings, errors):
    assert len(errors) < 6, f"the advice does not end: {list(map(str, errors))}"
    outcomes = []
    for remedy in errors[-1].remedies:
        changed = with_remedy(settings, remedy)
        assert changed != settings, f"{remedy} is set already: {errors[-1]}"
        try:
            outcomes.append(attempt(changed))
        except UserError as error:
            assert str(error) not in map(str, errors), f"{remedy} leads back to: {error}"
            _outcomes(attempt, changed, [*errors, error])
            outcomes.append(error)
    return outcomes
