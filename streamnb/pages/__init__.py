"""Self-contained HTML pages: no script, nothing fetched, and every value escaped."""

from streamnb.pages.charts import Series, bar_chart, line_chart
from streamnb.pages.rendering import percent, render

__all__ = ["Series", "bar_chart", "line_chart", "percent", "render"]
