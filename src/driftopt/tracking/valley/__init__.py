"""The method for many evaluations. `method` runs the loop over the other parts.

The numbers in this package were tuned together, on DF1-14 and the moving family. The error hardly
responds to any one of them: a factor of 1.5 moves it by about 2 %.
"""
