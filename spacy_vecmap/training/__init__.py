"""What runs only during a fit. `fit.py` shows the steps in order."""
