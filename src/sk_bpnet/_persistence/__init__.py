"""The pickle format, and a migration from each earlier one."""
