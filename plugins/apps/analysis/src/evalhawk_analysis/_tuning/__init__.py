"""The confidence at which the cheap judge of a cascade may answer alone."""
