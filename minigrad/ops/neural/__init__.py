"""The operations that the layers of deep networks are made of."""
