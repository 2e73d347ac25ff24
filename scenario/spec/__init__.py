"""What a test verifies: the model, and the markdown dialect to it and back."""
