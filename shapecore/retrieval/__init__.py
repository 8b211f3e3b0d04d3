"""Finding similar shapes: their views, the index, ranking, training and evaluation."""
