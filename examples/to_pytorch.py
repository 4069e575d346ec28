"""Train in minigrad, save, and carry on in PyTorch with the same weights.

Usage: python examples/to_pytorch.py

It needs PyTorch, which reads the file through safetensors alone.
"""

import numpy as np
import torch
from safetensors.torch import load_file

import minigrad as mg
from minigrad import nn
from minigrad.data import penguins

X, y = penguins()
X = (X - X.mean(axis=0)) / X.std(axis=0)
model = nn.Sequential(nn.Linear(4, 16, rng=0), nn.ReLU(), nn.Linear(16, 1, rng=1), nn.Sigmoid())
mg.fit(model, X, y, epochs=50, rng=0)
mg.save(model.state_dict(), "penguins.safetensors")

twin = torch.nn.Sequential(
    torch.nn.Linear(4, 16), torch.nn.ReLU(), torch.nn.Linear(16, 1), torch.nn.Sigmoid()
).double()
# The names agree. A weight here is (inputs, outputs), and in PyTorch (outputs, inputs).
twin.load_state_dict({name: w.t() for name, w in load_file("penguins.safetensors").items()})

theirs = twin(torch.from_numpy(X)).detach().numpy()
print(f"Accuracy in PyTorch: {np.mean((theirs[:, 0] >= 0.5) == y):.1%}")
print(f"Largest difference from minigrad: {np.abs(theirs - model(X).numpy()).max():.1e}")
