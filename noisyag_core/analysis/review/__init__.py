"""Checking labels: hand-outs, cards, answers, and verdicts that rest on them."""
