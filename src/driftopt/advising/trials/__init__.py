"""Planning a batch of trials: what `Advisor.suggest` does."""
