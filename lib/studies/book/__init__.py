"""The book's own long experiments, a file for each topic, and the tables that they made.

Settings were tuned on seeds from 100 up, which only the tuning studies use.
"""
