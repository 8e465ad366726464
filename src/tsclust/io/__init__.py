"""Reading samples and writing results. Only this layer imports h5py."""
