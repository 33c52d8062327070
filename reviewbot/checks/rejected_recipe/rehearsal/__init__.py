"""Follow a program from its start with one recipe's values, up to the first check that fails.

Nothing is run. `inputs` turns the recipe into `values`. `expressions`, `statements`, `objects` and
`calls` each add to the one before. A condition that the values decide is followed one way. Any
other is followed both ways, for what it may alter, and no check behind it counts.
"""
