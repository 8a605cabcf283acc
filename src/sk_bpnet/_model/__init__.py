"""What a fit produces, and prediction. Nothing here knows how it was trained."""
