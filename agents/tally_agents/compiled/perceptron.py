"""A stack of linear layers with an activation between them, in one array that a kernel can take."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tally_agents.compiled.layers import ACTIVATIONS, activate, linear, linear_to_one, matrix, padded, product, row_sums
from tally_agents.errors import TallyError
from tally_env.backend.jit import allocating_kernel
from tally_env.core.types import Array

TILE = 64  # rows that go through all the layers together, so that their activations stay in the nearest cache


class Perceptron(NamedTuple):
    weights: Array  # every layer's, one after another, as `linear` takes them
    sizes: Array  # of the inputs, then of each layer's outputs, without padding
    activation: int  # an index into ACTIVATIONS


def blank(sizes: Sequence[int], activation: str) -> Perceptron:
    weights = matrix(1, sum((before + 1) * padded(after) for before, after in pairwise(sizes)))[0]
    weights[:] = 0
    return Perceptron(weights, np.array(sizes, np.int64), ACTIVATIONS.index(activation))


def from_torch(weights: Mapping[str, Array], names: Sequence[str], sizes: Sequence[int], activation: str) -> Perceptron:
    """From the weights of the `torch.nn.Linear`s with these names."""
    network = blank(sizes, activation)
    for index, (name, (before, after)) in enumerate(zip(names, pairwise(sizes), strict=True)):
        own = layer(network.weights, network.sizes, index)
        own[:-1, :after] = stored(weights, f"{name}.weight", after, before).T
        own[-1, :after] = stored(weights, f"{name}.bias", after)
    return network


def to_torch(network: Perceptron, names: Sequence[str]) -> dict[str, Array]:
    weights: dict[str, Array] = {}
    for index, name in enumerate(names):
        own = layer(network.weights, network.sizes, index)[:, : network.sizes[index + 1]]
        weights |= {f"{name}.weight": own[:-1].T.copy(), f"{name}.bias": own[-1].copy()}
    return weights


def in_sequence(name: str, layers: int) -> list[str]:
    """The names of the linear layers in a `torch.nn.Sequential` that has an activation between each two."""
    return [f"{name}.{2 * index}" for index in range(layers)]


@contextmanager
def fitting(source: object) -> Iterator[None]:
    """Name the source of weights that do not fit."""
    try:
        yield
    except TallyError as error:
        raise TallyError(f"the weights in {source} do not fit the network: {error}") from None


def stored(weights: Mapping[str, Array], key: str, *shape: int) -> Array:
    if key not in weights or weights[key].shape != shape or not np.isfinite(weights[key]).all():
        raise TallyError(f"{key} must be finite, and have shape {shape}")
    return weights[key]


@allocating_kernel
def layer(weights: Array, sizes: Array, index: int) -> Array:
    """A view of one layer's part of the weights, or of any array like them."""
    start = 0
    for earlier in range(index):
        start += (sizes[earlier] + 1) * padded(sizes[earlier + 1])
    rows, columns = sizes[index] + 1, padded(sizes[index + 1])
    return weights[start : start + rows * columns].reshape(rows, columns)


@allocating_kernel
def _onward(network: Perceptron, sums: Array, first: int, end: int) -> Array:
    """From the sums of the layer before `first` to those of the layer before `end`. It writes over `sums`."""
    for index in range(first, end):
        activate(sums.reshape(-1), network.activation)
        sums = linear(sums, layer(network.weights, network.sizes, index))
    return sums


@allocating_kernel
def first_sums(network: Perceptron, inputs: Array) -> Array:
    return linear(inputs, layer(network.weights, network.sizes, 0))


@allocating_kernel
def outputs(network: Perceptron, inputs: Array) -> Array:
    """Padded, like every layer's."""
    return _onward(network, first_sums(network, inputs), 1, len(network.sizes) - 1)


@allocating_kernel
def last_column(network: Perceptron) -> tuple[Array, float]:
    """The weights of the first output as a padded row, and its bias."""
    last = layer(network.weights, network.sizes, len(network.sizes) - 2)
    weights = np.zeros((1, padded(len(last) - 1)), np.float32)
    for i in range(len(last) - 1):
        weights[0, i] = last[i, 0]
    return weights, last[-1, 0]


@allocating_kernel
def write_values(network: Perceptron, head: tuple[Array, float], sums: Array, out: Array) -> None:
    """The first output alone, from the first layer's sums. `head` is the `last_column`."""
    hidden = _onward(network, sums, 1, len(network.sizes) - 2)
    activate(hidden.reshape(-1), network.activation)
    linear_to_one(hidden, head[0], head[1], out)


@allocating_kernel
def values(network: Perceptron, inputs: Array) -> Array:
    """The first output for each row."""
    out, head = np.empty(len(inputs), np.float32), last_column(network)
    for start in range(0, len(inputs), TILE):
        write_values(network, head, first_sums(network, inputs[start : start + TILE]), out[start : start + TILE])
    return out


@allocating_kernel
def folded(network: Perceptron, codebook: Array) -> Array:
    """For inputs that are sums of a codebook's rows: each row's part of the first layer's sums.

    The codebook's last column is its part of the bias, so that over an example's rows it must add up to 1.
    """
    return product(codebook, layer(network.weights, network.sizes, 0))


@allocating_kernel
def coded_values(network: Perceptron, table: Array, codes: Array) -> Array:
    """`values`, from the `folded` table and the rows that make up each example."""
    out, head = np.empty(len(codes), np.float32), last_column(network)
    for start in range(0, len(codes), TILE):
        write_values(network, head, row_sums(codes[start : start + TILE], table), out[start : start + TILE])
    return out
