"""Vision-language models: their box conventions, their prompts, and reading their replies."""
