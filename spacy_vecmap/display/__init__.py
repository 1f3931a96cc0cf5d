"""What people look at: the gloss, plots and tables."""
