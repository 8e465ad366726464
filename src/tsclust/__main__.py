"""Runs the command line as `python -m tsclust`."""

from tsclust.cli import main

raise SystemExit(main())
