"""The two offline pages. Python hands over JSON; the scripts in `assets` draw it in the browser."""
