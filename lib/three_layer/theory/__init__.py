"""What stage 1 will find, worked out without training it: Stein residuals and their effect."""
