"""What people see: the command, HTML and plots."""
