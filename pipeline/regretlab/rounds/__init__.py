"""Rounds as arrays of integer codes, and how they are added up. It knows no file and no option."""
