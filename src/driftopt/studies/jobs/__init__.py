"""A study's single runs. Each job's module has `method_for`, `problem_for` and a `RUN` class."""
