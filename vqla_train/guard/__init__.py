"""Reading natural questions, and refusing a question or a picture that is unlike what a model learned."""
