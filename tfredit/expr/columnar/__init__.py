"""Expressions on the columns of many records. Each file mirrors the one of its name a folder up, which is the rule.

A part may be computed for more records than that rule would reach, since here a failure only means `Fallback`.
"""
