"""What sibling packages share beyond the public names. It may change in any release."""
