"""The ask/tell loop through CSV files and one state file."""
