"""One module for each group of features. `harness.all_cases` finds their cases."""
