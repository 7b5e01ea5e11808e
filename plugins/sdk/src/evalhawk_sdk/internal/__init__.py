"""What evalhawk's own packages share. Only the names in `evalhawk_sdk` itself are promised."""
