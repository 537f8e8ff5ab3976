"""Chunked files, Dask and Spark. They move counts and hold no formula."""
