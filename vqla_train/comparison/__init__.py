"""Methods × seeds × settings."""
