"""A local web app for reports, blind labelling and I/O adapters."""
