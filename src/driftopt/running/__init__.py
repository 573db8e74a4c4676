"""One tracking run: `track`, its clock, the evaluation of points, checkpoints and scores."""
