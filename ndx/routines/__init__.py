"""The NumPy namespace, by topic."""
