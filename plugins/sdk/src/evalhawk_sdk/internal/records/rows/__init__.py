"""The one reader of rows, whether a file, a DataFrame or a source gives them."""
