"""Whole programs, as people write them for NumPy. Each takes the array module, as `np`."""

import math


def monte_carlo_paths(np):
    rng = np.random.default_rng(1)
    shocks = rng.standard_normal((20_000, 250))
    prices = []
    for volatility in (0.1, 0.15, 0.2, 0.25, 0.3, 0.35):
        steps = (0.03 - volatility**2 / 2) / 250 + volatility * math.sqrt(1 / 250) * shocks
        paths = 100 * np.exp(np.cumsum(steps, axis=1))
        payoff = np.maximum(paths.mean(axis=1) - 100, 0) * (paths.max(axis=1) < 150)
        prices.append(payoff.mean())
    return np.array(prices)


def k_means(np):
    rng = np.random.default_rng(2)
    points = rng.normal(size=(200_000, 6)) + rng.integers(0, 3, (200_000, 6)) * 3
    centres = points[:12].copy()
    for _ in range(6):
        labels = ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2).argmin(axis=1)
        centres = np.array([points[labels == k].mean(axis=0) for k in range(12)])
    return centres


def logistic_regression(np):
    rng = np.random.default_rng(3)
    features = rng.normal(size=(400_000, 8))
    labels = (features @ np.arange(8.0) + rng.normal(size=400_000) > 0).astype(float)
    weights, losses = np.zeros(8), []
    for _ in range(60):
        p = 1 / (1 + np.exp(-(features @ weights)))
        losses.append(-np.mean(labels * np.log(p + 1e-9) + (1 - labels) * np.log(1 - p + 1e-9)))
        weights -= 0.5 * features.T @ (p - labels) / len(labels)
    return np.array(losses)


def heat_equation(np):
    u = np.zeros((1200, 1200))
    u[500:700, 500:700] = 100.0
    for _ in range(80):
        u[1:-1, 1:-1] += 0.2 * (
            u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
        )
    return u


def n_body(np):
    rng = np.random.default_rng(4)
    position, velocity, mass = rng.normal(size=(900, 3)), np.zeros((900, 3)), rng.random(900)
    for _ in range(15):
        offset = position[None, :, :] - position[:, None, :]
        inverse_cube = (np.sum(offset**2, axis=2) + 0.01) ** -1.5
        velocity += 1e-3 * np.sum(offset * (mass * inverse_cube)[:, :, None], axis=1)
        position += 1e-3 * velocity
    return position


def image_filters(np):
    image = np.random.default_rng(5).integers(0, 256, (2000, 3000, 3), dtype=np.uint8)
    edges = []
    for gamma in (0.8, 1.2, 2.2):
        corrected = (255 * (image / 255) ** gamma).astype(np.uint8)
        grey = 0.299 * corrected[..., 0] + 0.587 * corrected[..., 1] + 0.114 * corrected[..., 2]
        grey = (grey[:-2] + 2 * grey[1:-1] + grey[2:]) / 4
        across, down = grey[1:-1, 2:] - grey[1:-1, :-2], grey[2:, 1:-1] - grey[:-2, 1:-1]
        edges.append(np.clip(np.hypot(across, down), 0, 255).mean())
    return np.array(edges)


def mandelbrot(np):
    c = np.linspace(-2, 1, 1200)[None, :] + 1j * np.linspace(-1.2, 1.2, 900)[:, None]
    z, counts = np.zeros_like(c), np.zeros(c.shape, dtype=int)
    for _ in range(40):
        inside = np.abs(z) <= 2
        z[inside] = z[inside] ** 2 + c[inside]
        counts += inside
    return counts.mean()


def game_of_life(np):
    board = (np.random.default_rng(6).random((2000, 2000)) < 0.3).astype(np.uint8)
    for _ in range(60):
        neighbours = sum(
            np.roll(np.roll(board, i, 0), j, 1) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j
        )
        board = ((neighbours == 3) | ((board == 1) & (neighbours == 2))).astype(np.uint8)
    return board


def bootstrap(np):
    rng = np.random.default_rng(7)
    x = rng.normal(size=5000)
    y = 0.5 * x + rng.normal(size=5000)
    picks = rng.integers(0, 5000, (3000, 5000))
    a, b = x[picks], y[picks]
    a, b = a - a.mean(axis=1, keepdims=True), b - b.mean(axis=1, keepdims=True)
    correlation = (a * b).mean(axis=1) / (a.std(axis=1) * b.std(axis=1))
    return np.percentile(correlation, [2.5, 97.5])


def gaussian_mixture(np):
    rng = np.random.default_rng(8)
    x = np.concatenate([rng.normal(centre, 1, 100_000) for centre in (-4, 0, 2, 7, 11)])
    mean, deviation, share = np.linspace(-5, 10, 5), np.ones(5), np.full(5, 0.2)
    for _ in range(12):
        density = share / deviation * np.exp(-0.5 * ((x[:, None] - mean) / deviation) ** 2)
        belongs = density / density.sum(axis=1, keepdims=True)
        total = belongs.sum(axis=0)
        mean = (belongs * x[:, None]).sum(axis=0) / total
        deviation = np.sqrt((belongs * (x[:, None] - mean) ** 2).sum(axis=0) / total)
        share = total / len(x)
    return mean


def small_network(np):
    """Mini-batches so small that Python's own time counts."""
    rng = np.random.default_rng(9)
    x = rng.normal(size=(2048, 20))
    y = np.sin(x[:, :1]) + x[:, 1:2] * x[:, 2:3]
    first, second = rng.normal(size=(20, 64)) * 0.2, rng.normal(size=(64, 1)) * 0.1
    for step in range(6000):
        rows = slice(step % 32 * 64, step % 32 * 64 + 64)
        hidden = np.tanh(x[rows] @ first)
        error = (hidden @ second - y[rows]) / 64
        first -= 0.01 * x[rows].T @ ((error @ second.T) * (1 - hidden**2))
        second -= 0.01 * hidden.T @ error
    return second


def scalar_loop(np):
    """An edit distance, one element at a time."""
    rng = np.random.default_rng(10)
    a, b = rng.integers(0, 4, 500), rng.integers(0, 4, 500)
    table = np.zeros((501, 501), dtype=int)
    table[:, 0] = table[0, :] = np.arange(501)
    for i in range(1, 501):
        for j in range(1, 501):
            change = table[i - 1, j - 1] + (1 if a[i - 1] != b[j - 1] else 0)
            table[i, j] = min(table[i - 1, j] + 1, table[i, j - 1] + 1, change)
    return table[-1, -1]


def shrinking_population(np):
    """No size occurs twice, so that nothing that was planned is of use again."""
    rng = np.random.default_rng(11)
    energy, history = rng.random(150_000) + 1, []
    for _ in range(600):
        energy = energy * 0.999 + 0.02 * (rng.random(len(energy)) - 0.5)
        energy = energy[energy > 0.8]
        history.append(energy.mean())
    return np.array(history)


PROGRAMS = {
    program.__name__: program
    for program in (
        monte_carlo_paths, k_means, logistic_regression, heat_equation, n_body, image_filters,
        mandelbrot, game_of_life, bootstrap, gaussian_mixture, small_network, scalar_loop,
        shrinking_population,
    )
}  # fmt: skip
