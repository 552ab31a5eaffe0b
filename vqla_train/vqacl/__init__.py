"""The VQACL setting."""
