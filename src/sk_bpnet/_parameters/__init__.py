"""The estimators' parameters: their checks, the textbook's values and their reference."""
