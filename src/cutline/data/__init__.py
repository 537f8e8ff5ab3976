"""The loader: from arrays, frames and files to checked Rows."""
