"""What every job shares. Nothing here knows about tracking, advising or studies."""
