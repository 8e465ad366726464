"""Plain references, written from the definitions. Nothing here imports tsclust."""

import math

import numpy as np


def squared_distances(samples, centroids):
    samples = np.asarray(samples, np.float64).reshape(len(samples), -1)
    return np.stack([((samples - centroid) ** 2).sum(axis=1) for centroid in centroids], axis=1)


def lloyd(samples, centroids, weights=None, max_iter=300):
    """Labels, centroids, inertia and iterations, for starts that leave no cluster empty."""
    samples = np.asarray(samples, np.float64).reshape(len(samples), -1)
    centroids = np.asarray(centroids, np.float64).reshape(len(centroids), -1)
    weights = np.ones(len(samples)) if weights is None else weights
    labels, iterations = squared_distances(samples, centroids).argmin(axis=1), 0
    while iterations < max_iter:
        members = [labels == cluster for cluster in range(len(centroids))]
        sums = [[math.fsum(column * weights[rows]) for column in samples[rows].T] for rows in members]
        centroids = np.array(sums) / [[math.fsum(weights[rows])] for rows in members]
        before, labels = labels, squared_distances(samples, centroids).argmin(axis=1)
        iterations += 1
        if (labels == before).all():
            break
    return labels, centroids, squared_distances(samples, centroids).min(axis=1) @ weights, iterations


def trimmed(series):
    """(steps, channels), without the padding."""
    series = np.asarray(series, np.float64).reshape(len(series), -1)
    return series[~np.isnan(series[:, 0])]


def _cheapest_path(rows, columns, radius, step_costs):
    """`step_costs(i, j)` prices arriving diagonally, from above and from the left."""
    cells = {(-1, -1): (0.0, None)}
    for i in range(rows):
        for j in range(columns):
            if -radius - max(0, rows - columns) <= j - i <= radius + max(0, columns - rows):
                sources = zip([(i - 1, j - 1), (i - 1, j), (i, j - 1)], step_costs(i, j), strict=True)
                ways = [(cells[source][0] + cost, source) for source, cost in sources if source in cells]
                cells[i, j] = min(ways, key=lambda way: way[0])
    path = [(rows - 1, columns - 1)]
    while path[-1] != (0, 0):
        path.append(cells[path[-1]][1])
    return cells[path[0]][0], path


def dtw(first, second, radius):
    """The squared distance, and its path."""
    first, second = trimmed(first), trimmed(second)
    costs = ((first[:, None] - second) ** 2).sum(axis=2)
    return _cheapest_path(len(first), len(second), radius, lambda i, j: [costs[i, j]] * 3)


def barycentre(centroid, members, radius, weights=None, distance=dtw):
    """One step of DBA."""
    sums, counts = np.zeros(trimmed(centroid).shape), np.zeros((len(centroid), 1))
    for member, weight in zip(members, np.ones(len(members)) if weights is None else weights, strict=True):
        for i, j in distance(centroid, member, radius)[1]:
            sums[i] += weight * trimmed(member)[j]
            counts[i] += weight
    return sums / counts


def msm(first, second, radius, penalty=1.0):
    """Of one channel: the distance, and its path."""
    first, second = trimmed(first)[:, 0], trimmed(second)[:, 0]

    def price(new, old, other):
        is_between = old <= new <= other or other <= new <= old
        return penalty + (0 if is_between else min(abs(new - old), abs(new - other)))

    def step_costs(i, j):
        x, y = first[i], second[j]
        return abs(x - y), price(x, first[i - 1], y), price(y, second[j - 1], x)

    return _cheapest_path(len(first), len(second), radius, step_costs)


def zscored(series):
    series = trimmed(series)
    return (series - series.mean(axis=0)) / series.std(axis=0)


def shape(centroid, sample):
    """The shape-based distance, and the z-scored sample as the best shift aligns it."""
    centroid, sample = zscored(centroid), zscored(sample)
    length = len(sample)
    padded = np.pad(sample, ((length - 1, length - 1), (0, 0)))
    aligned = max(
        (padded[start : start + length] for start in range(2 * length - 1)),
        key=lambda y: (y * centroid).sum(),
    )
    return 1 - (aligned * centroid).sum() / sample.size, aligned
