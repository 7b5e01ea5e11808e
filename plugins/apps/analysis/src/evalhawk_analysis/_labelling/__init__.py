"""Human labels: drawing rows for people, and importing, listing and withdrawing their answers."""
