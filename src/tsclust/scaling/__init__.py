"""Strong and weak scaling studies: runs one job on ever more ranks, and makes a table and a plot."""
