"""Checking labels: hand-outs, sheets, cards, their history, and verdicts that rest on them."""
