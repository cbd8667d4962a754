"""Batches from a split, in an order that depends only on the seed and the step."""
