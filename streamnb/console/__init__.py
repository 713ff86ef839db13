"""The web page for reviewing messages, watching the stream and trying a text."""
