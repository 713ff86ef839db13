"""CSV, TSV, JSON Lines, xlsx and plain text, read as messages and written as tables.

`reader.read` is the way in; `predictions.prediction_writer` and `writing.write_table` are the ways out.
Nothing is imported here, so that a command can name its options without loading the readers.
"""
