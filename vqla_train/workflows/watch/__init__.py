"""`vqla-train watch`: a trained model on a whole video, as a live page or as files."""
