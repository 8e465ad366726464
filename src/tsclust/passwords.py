"""Hides the passwords in text that is shown or stored."""

import re


def without_passwords(text: str) -> str:
    """Hide the password of each URL, whether it follows the user's name or is a parameter."""
    if "://" not in text:
        return text
    text = re.sub(r"(?i)(\b|%3B|_)(password|passwd|pwd|token|secret)(=|%3D)[^&\s]*", r"\1\2\3***", text)
    return re.sub(r"(://[^:/\s]{0,200}:)(?:\S{0,999}@|[^@\n]{0,999}@)", r"\1***@", text)
