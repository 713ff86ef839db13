"""The desk's upkeep: exporting, renaming and undoing labels, and the report of what was served."""
