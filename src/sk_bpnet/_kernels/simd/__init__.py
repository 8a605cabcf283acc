"""Vector registers as values, and what is built on them alone."""
