"""What the work runs on: cores, devices, memory, the Hugging Face hub and Ray."""
