"""What is saved and answers queries. Nothing here imports from `training`."""
