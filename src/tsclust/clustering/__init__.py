"""The collective algorithms. They touch no file and print nothing."""
