"""The annotation server and its page. `server.annotate` starts it."""
