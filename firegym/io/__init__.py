"""Files: rasters and weather in, results out."""
