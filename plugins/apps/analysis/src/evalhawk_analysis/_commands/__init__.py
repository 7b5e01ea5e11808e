"""The click commands: flags in, text or JSON out."""
