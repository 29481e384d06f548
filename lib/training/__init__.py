"""What every trainer shares: checked samples in, ridge and Adam, and a Fit out."""
