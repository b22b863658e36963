"""Fitting a perceptron by weighted least squares: the gradient, and the optimiser's step."""

import math
from typing import NamedTuple

import numpy as np

from tally_agents.compiled.layers import (
    F,
    activate,
    activate_backward,
    linear,
    linear_backward,
    matrix,
    padded,
    product,
    transposed,
)
from tally_agents.compiled.perceptron import TILE, Perceptron, layer
from tally_env.backend.jit import allocating_kernel, kernel
from tally_env.core.types import Array

MOMENTUM, SQUARE_MOMENTUM = F(0.9), F(0.99)  # of the running means of the gradient and of its square
EPSILON = F(1e-8)
NEGLIGIBLE = F(1e-15)  # a smaller mean is flushed to zero, since subnormal numbers are many times slower
NEWTON_SCHULZ = (F(3.4445), F(-4.775), F(2.0315))  # the polynomial of Muon (Jordan and others, 2024)
MUON_SCALE = 0.2  # times the root of a matrix's longer side, which makes its step about as large as Adam's


VALUE, SPREAD, SLOPES = range(3)  # the outputs; there is a slope for each covariate
LEAST_SPREAD, USUAL_SPREAD = 0.1, 0.2  # in the targets' units
SPREAD_PACE = 0.3  # how much the spread's own error counts


class Examples(NamedTuple):
    """An example's prediction is its VALUE, plus each of its covariates times a slope.

    Its SPREAD predicts the size of its error. The larger that is, the less the example counts, so that a few wild
    positions do not drown out the rest. Unlike clipping the errors, that leaves the values unbiased.
    """

    inputs: Array
    covariates: Array
    targets: Array


class Moments(NamedTuple):
    """The optimiser's state. The first two are shaped like the weights."""

    mean: Array
    mean_square: Array
    steps: Array  # one number


@kernel
def _write_output_gradient(outputs: Array, covariates: Array, target: float, share: float, out: Array) -> float:
    """For one example, which is a `share` of its minibatch. Returns its error."""
    error = outputs[VALUE] - target
    for j in range(len(covariates)):
        error += outputs[SLOPES + j] * covariates[j]
    weight = share * USUAL_SPREAD / (max(outputs[SPREAD], 0) + LEAST_SPREAD)
    out[VALUE] = 2 * weight * error
    out[SPREAD] = 2 * weight * SPREAD_PACE * (outputs[SPREAD] - abs(error))
    for j in range(len(covariates)):
        out[SLOPES + j] = out[VALUE] * covariates[j]
    return error


@allocating_kernel
def gradient_of(network: Perceptron, examples: Examples) -> tuple[Array, float]:
    """The gradient of the loss, shaped like the weights, and the mean squared error."""
    inputs, covariates, targets = examples
    share = 1 / len(inputs)
    depth, gradient = len(network.sizes) - 1, matrix(1, len(network.weights))[0]
    gradient[:] = loss = 0.0
    layers = [layer(network.weights, network.sizes, index) for index in range(depth)]
    backward = [transposed(layers[index][:-1]) for index in range(1, depth)]
    for start in range(0, len(inputs), TILE):
        seen, sums = [inputs[start : start + TILE]], [linear(inputs[start : start + TILE], layers[0])]  # by layer
        for index in range(1, depth):
            seen.append(sums[-1].copy())
            activate(seen[-1].reshape(-1), network.activation)
            sums.append(linear(seen[-1], layers[index]))
        flowing = np.zeros_like(sums[-1])  # the gradient of the sums of the layer in hand
        for i in range(len(flowing)):
            error = _write_output_gradient(sums[-1][i], covariates[start + i], targets[start + i], share, flowing[i])
            loss += share * error**2
        for index in range(depth - 1, -1, -1):
            linear_backward(seen[index], flowing, layer(gradient, network.sizes, index))
            if index:
                flowing = product(flowing, backward[index - 1][: network.sizes[index + 1]])
                activate_backward(sums[index - 1].reshape(-1), network.activation, flowing.reshape(-1))
    return gradient, loss


@allocating_kernel
def orthogonalise(direction: Array) -> Array:
    """The matrix with its singular values brought near 1, by five Newton-Schulz steps."""
    linear_term, cubic_term, quintic_term = NEWTON_SCHULZ
    flat, squares = direction.reshape(-1), 0.0
    for entry in flat:
        squares += entry * entry
    _scale(flat, F(1 / max(math.sqrt(squares), 1e-12)))
    for _ in range(5):
        gram = product(direction.T, direction)
        factor = product(gram, gram)
        for i in range(len(gram)):
            for j in range(len(gram)):
                factor[i, j] = quintic_term * factor[i, j] + cubic_term * gram[i, j]
            factor[i, i] += linear_term
        direction = product(direction, factor)
    return direction


@kernel
def _scale(entries: Array, factor: np.float32) -> None:
    for i in range(len(entries)):
        entries[i] *= factor


@allocating_kernel
def descend(network: Perceptron, moments: Moments, gradient: Array, rate: float, decay: float) -> None:
    """One step: Muon for the hidden layers' weights, and Adam for the biases and the last layer."""
    moments.steps[0] += 1
    mean, mean_square, steps = moments
    correction = F(math.sqrt(1 - SQUARE_MOMENTUM ** steps[0]) / (1 - MOMENTUM ** steps[0]))  # for means that began at 0
    change = np.empty_like(gradient)
    for i in range(len(gradient)):
        mean[i] += (F(1) - MOMENTUM) * (gradient[i] - mean[i])
        mean_square[i] += (F(1) - SQUARE_MOMENTUM) * (gradient[i] * gradient[i] - mean_square[i])
        mean[i] *= F(abs(mean[i]) > NEGLIGIBLE)
        mean_square[i] *= F(mean_square[i] > NEGLIGIBLE * NEGLIGIBLE)
        change[i] = correction * mean[i] / (np.sqrt(mean_square[i]) + EPSILON)
        gradient[i] += MOMENTUM * (mean[i] - gradient[i])  # Nesterov's look ahead, for Muon
    for index in range(len(network.sizes) - 2):
        direction = layer(gradient, network.sizes, index)[:-1]
        if direction.shape[1] > padded(len(direction)):  # the cost goes with the square of the columns
            direction = transposed(orthogonalise(transposed(direction)))[: len(direction)]
        else:
            direction = orthogonalise(direction)
        scale = F(MUON_SCALE * math.sqrt(max(network.sizes[index], network.sizes[index + 1])))
        own, weights = layer(change, network.sizes, index), layer(network.weights, network.sizes, index)
        for i in range(len(direction)):
            for j in range(direction.shape[1]):
                own[i, j] = scale * direction[i, j] + F(decay) * weights[i, j]
    for i in range(len(change)):
        network.weights[i] -= F(rate) * change[i]


@allocating_kernel
def fit(network: Perceptron, moments: Moments, examples: Examples, batch_size: int, rate: float, decay: float) -> float:
    """One pass over some examples, in minibatches of about `batch_size`. Returns their mean squared error."""
    inputs, covariates, targets = examples
    batches, total = max(round(len(inputs) / batch_size), 1), 0.0
    for batch in range(batches):
        start, end = len(inputs) * batch // batches, len(inputs) * (batch + 1) // batches
        gradient, loss = gradient_of(network, Examples(inputs[start:end], covariates[start:end], targets[start:end]))
        descend(network, moments, gradient, rate, decay)
        total += loss / batches
    return total
