"""Human labels on their way out to a file and back."""
