"""The commands over stored runs. Each parses its flags, calls a library and shows the result."""
