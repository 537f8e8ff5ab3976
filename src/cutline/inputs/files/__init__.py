"""Tables in files: finding the header, reading columns, writing them back."""
