"""Names, and the templates that turn a scene into QA pairs."""
