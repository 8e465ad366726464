"""Finds the samples that a fit sets aside, and those that fit no cluster of a model.

Before the search, `gross` finds the samples that the `tails` of the others cannot explain, and spares
`rare_groups`. `trimming` finds a given share of the farthest instead. Either kind then has the weight zero.
After the search, `misfits` fits the rule by which a fit and a prediction flag samples.
"""
