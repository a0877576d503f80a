"""The Python interface: compile or load a model, then run its chains."""
