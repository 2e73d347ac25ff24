"""The dialect to a step tree, and back."""
