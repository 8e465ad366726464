"""Opens any input as an array of samples that each rank reads by hyperslab."""
