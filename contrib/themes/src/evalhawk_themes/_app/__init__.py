"""The command, and the function behind it. Only this part may use the host."""
