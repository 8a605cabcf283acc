"""Checks of the caller's data, which is never changed."""
