"""Where an evaluation gets its sums and tallies."""
