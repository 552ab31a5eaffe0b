"""The one gradient loop, the stage sequence, checkpoints and configs."""
