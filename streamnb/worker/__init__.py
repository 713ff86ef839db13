"""The worker: it follows the labels, scores in a consumer group, and writes snapshots."""
