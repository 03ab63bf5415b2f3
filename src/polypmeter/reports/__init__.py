"""An Analysis to JSON, CSV, HTML, masks and overlay video."""
