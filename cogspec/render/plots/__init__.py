"""Statistical plots, written as SVG directly: matplotlib would take longer over them than many fits take."""
