import numpy as np
import pytest

from mmreg.engine.dense import draw_wide
from mmreg.plugins import (
    Counts,
    Grouping,
    all_components,
    compile_kernel,
    draw_dense,
    draw_sparse,
    lane_buffer,
    list_used,
    sparse_rows,
    table,
)

N_POINTS = 20_000


def dense_draws(scale, rows, old, old_weight, scratch, drawn):
    for i in range(len(drawn)):
        point = np.float32((i + 0.5) / len(drawn))
        drawn[i] = draw_dense(scale, rows.axis.counts, 1, np.float32(0.3), old, old_weight, point, scratch)


def wide_draws(scale, rows, old, old_weight, scratch, drawn):
    for i in range(len(drawn)):
        point = np.float32((i + 0.5) / len(drawn))
        drawn[i] = draw_wide(scale, rows.axis.counts, 1, np.float32(0.3), old, old_weight, point, scratch)


def sparse_draws(scale, rows, old, old_weight, scratch, drawn):
    scale_sum = 0.0
    for value in scale:
        scale_sum += value
    for i in range(len(drawn)):
        point = np.float32((i + 0.5) / len(drawn))
        drawn[i] = draw_sparse(scale, scale_sum, rows, 1, np.float32(0.3), old, old_weight, point, scratch)


@pytest.mark.parametrize("kernel", [dense_draws, wide_draws, sparse_draws])
@pytest.mark.parametrize("n_components", [1, 2, 7, 8, 9, 16, 17, 65, 100, 1000])
def test_evenly_spaced_points_fall_in_proportion_to_the_weights(kernel, n_components):
    """The lists have been through 2,000 moves by then, so their upkeep is checked too."""
    random = np.random.default_rng(n_components)
    counts = Counts({"word": Grouping(np.repeat([0, 1, 2], [3, 60, 20]), "abc")}, n_components)
    counts.assign(random.integers(n_components, size=counts.n_sites))
    axis = counts["word"]
    term = sparse_rows(counts["word"], "word")
    compile_kernel(term.refresh, term.state)()
    update = compile_kernel(term.update, term.state, later=(0, 0, 0))
    for site, new in random.integers([counts.n_sites, n_components], size=(2000, 2)).tolist():
        if (old := int(counts.labels[site])) != new:
            counts.labels[site] = new
            axis.counts[axis.groups[site], [old, new]] += [-1, 1]
            update(site, old, new)

    scale = lane_buffer(n_components)
    drawn = np.zeros(N_POINTS, np.int64)
    old = int(counts.labels[3])
    scale[:n_components] = random.gamma(1.0, size=n_components)
    compile_kernel(kernel, scale, term.state, old, np.float32(2.5), lane_buffer(n_components), drawn)()
    weights = scale[:n_components] * (axis.counts[1] + 0.3)
    weights[old] = 2.5
    # A component owns at most two stretches of the unit interval, and each can gain or lose one point.
    expected = N_POINTS * weights / weights.sum()
    np.testing.assert_allclose(np.bincount(drawn, minlength=n_components), expected, rtol=0, atol=2.1)


def copy_used(counts, copied):
    used = all_components(counts)
    for row in range(len(counts)):
        for i in range(list_used(counts, row, used)):
            copied[row, used[i]] += counts[row, used[i]] + 1


@pytest.mark.parametrize("dtype", [np.int16, np.int32])
@pytest.mark.parametrize("n_components", [5, 32, 63, 64, 65, 128, 200])
def test_each_used_component_is_listed_once(dtype, n_components):
    counts = table(40, n_components, dtype)
    copied = np.zeros((40, n_components), int)
    counts[:] = np.random.default_rng(0).binomial(2, np.linspace(0, 1, 40)[:, None], counts.shape)
    compile_kernel(copy_used, counts, copied)()
    np.testing.assert_array_equal(copied, counts + ((counts > 0) | (n_components == 5)))
