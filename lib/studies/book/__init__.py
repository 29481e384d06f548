"""The book's own long experiments, a file for each topic, and the tables that they made.

Settings were tuned on seeds from 100 up, which only the tuning studies use. A study reports
on seeds from 0 up, or from 10 up where the first ten served to develop its method.
"""

from lib._support.aliases import on_first_use

__getattr__ = on_first_use(__name__)
