"""Learners, and the one gradient loop. It knows no method, run or report."""
