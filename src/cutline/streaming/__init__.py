"""Sources whose rows are never in memory together: chunked files, Dask and Spark."""
