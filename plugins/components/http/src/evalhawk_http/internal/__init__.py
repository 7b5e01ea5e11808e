"""What sibling packages share. It may change in any release."""
