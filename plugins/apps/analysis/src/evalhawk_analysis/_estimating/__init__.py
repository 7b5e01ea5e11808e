"""What human labels say of a judge: its corrected rate and its report card."""
