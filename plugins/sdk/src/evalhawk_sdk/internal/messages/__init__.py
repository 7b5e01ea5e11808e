"""How text for the user is worded and made safe to show."""
