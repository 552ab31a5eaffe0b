"""Following a drawn box through a video, with SAM 2."""
