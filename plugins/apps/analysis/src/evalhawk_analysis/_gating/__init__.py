"""Whether a run may ship. A condition that cannot be shown to hold fails."""
