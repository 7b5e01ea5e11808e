"""Label-keeping changes of the text, to test guards with."""
