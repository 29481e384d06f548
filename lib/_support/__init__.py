"""What the rest of lib leans on: argument checks, conversions, seeds and progress bars."""
