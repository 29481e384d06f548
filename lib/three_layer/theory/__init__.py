"""What stage 1 will find, worked out without training it: Stein residuals and their effect."""

from lib._support.aliases import on_first_use

__getattr__ = on_first_use(__name__)
