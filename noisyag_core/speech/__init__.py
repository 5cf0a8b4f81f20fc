"""Speech recognition on noisy transcripts, as in the SENT paper. Needs the extra `speech`."""
