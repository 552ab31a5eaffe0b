"""A vision-language model as a method: it is asked each question, and is not trained."""
