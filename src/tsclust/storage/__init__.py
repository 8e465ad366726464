"""Sample files, results and the output folder. Only this layer imports h5py."""
