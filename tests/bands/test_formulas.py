"""Each method against a direct, slow evaluation of its formula."""

from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pytest
import scipy.linalg
import scipy.stats
from scipy.spatial.distance import cdist

from cubezip.bands import select
from tests.bands.cubes import LINES, SAMPLES, arguments, described, mixed

BANDS, K = 12, 4
ALL = range(BANDS)


@pytest.fixture(params=[0, 1, 2])
def cube(request):
    return mixed(BANDS, request.param)


@pytest.fixture
def x(cube):
    """Bands by pixels."""
    return cube.reshape(BANDS, -1)


def agrees(cube, method, expected, k=BANDS, **options):
    selection = select(cube, k, method=method, **options)
    assert selection.indices == tuple(sorted(np.argsort(-np.array(expected), kind="stable")[:k]))
    assert selection.scores == pytest.approx(np.take(expected, selection.indices), rel=2e-3, abs=1e-9)


def ranks_by(cube, method, expected, **options):
    for k in (K, BANDS):
        agrees(cube, method, expected, k, **options)


def noise(x):
    def residual(band):
        others = np.column_stack([*np.delete(x, band, 0), np.ones(x.shape[1])])
        return x[band] - others @ np.linalg.lstsq(others, x[band], rcond=None)[0]

    return np.array([residual(band).var() for band in ALL])


def loadings(covariance):
    eigenvalues, vectors = np.linalg.eigh(covariance)
    return ((np.sqrt(eigenvalues) * vectors) ** 2).sum(axis=1)


def bin_of(band, bins):
    return np.digitize(band, np.linspace(*np.quantile(band, [0.001, 0.999]), bins + 1)[1:-1])


def entropy(*bands, bins=16):
    return scipy.stats.entropy(list(Counter(zip(*(bin_of(b, bins) for b in bands), strict=True)).values()), base=2)


def information(a, b):
    return entropy(a) + entropy(b) - entropy(a, b)


def independence(a, b):
    return 1 - 2 * information(a, b) / (entropy(a) + entropy(b))


def divergence(a, b):
    p, q = (np.bincount(bin_of(band, 256), minlength=256) + 0.5 for band in (a, b))
    return scipy.stats.entropy(p, q, base=2) + scipy.stats.entropy(q, p, base=2)


def test_mvpca(cube, x):
    power = loadings(np.cov(x, bias=True))
    ranks_by(cube, "mvpca", power)
    assert select(cube, K, method="mvpca").power_ratio == pytest.approx(np.sort(power)[-K:].sum() / power.sum())


def test_msnrpca(cube, x):
    ranks_by(cube, "msnrpca", loadings(np.cov(x / np.sqrt(noise(x))[:, None], bias=True)))


@pytest.mark.parametrize(("name", "measure"), [("kl", divergence), ("mi", independence)])
def test_decorrelation(cube, x, name, measure):
    order = np.argsort(-x.var(axis=1))
    threshold = 1.001 * measure(x[order[0]], x[order[1]])
    kept = []
    for band in order:
        if all(measure(x[band], x[other]) >= threshold for other in kept):
            kept.append(band)
    assert order[1] not in kept
    assert select(cube, len(kept), method="mvpca", decorrelate=name, threshold=threshold).indices == tuple(sorted(kept))


def test_target(cube, x):
    target = arguments("target", cube)["target"]

    def detectability(bands):
        offset = target[bands] - x[bands].mean(axis=1)
        return offset @ np.linalg.solve(np.atleast_2d(np.cov(x[bands])), offset) if bands else 0

    left, lost = list(ALL), np.zeros(BANDS)
    while left:
        band = max(left, key=lambda band: detectability([other for other in left if other != band]))
        left.remove(band)
        lost[band] = 1 - detectability(left) / detectability(list(ALL))
    ranks_by(cube, "target", lost, target=target)


def constrained_scores(images, loading, criterion):
    """Each image has one constraint a column: minimise w'Qw subject to image'w = 1, with Q built in full."""
    scores = []
    for band, image in enumerate(images):
        others = [other for index, other in enumerate(images) if index != band]
        summed = images if criterion in ("bcm", "bcc") else others
        q = (sum(other @ other.T for other in summed) + loading * np.eye(len(image))) / len(summed)
        steering = np.linalg.solve(q, image)
        w = steering @ np.linalg.solve(image.T @ steering, np.ones(image.shape[1]))
        scores.append(w @ q @ w if criterion in ("bcm", "bdm") else sum((other.T @ w).sum() for other in others))
    return scores


@pytest.mark.parametrize("criterion", ["bcm", "bcc", "bdc", "bdm"])
def test_cem(cube, x, criterion):
    expected = constrained_scores(list(x[:, :, None]), 1e-4 * (x**2).sum() / BANDS, criterion)
    assert np.ptp(expected) > 1e-3 * np.abs(expected).max()
    ranks_by(cube, f"cem-{criterion}", expected)


@pytest.mark.parametrize("criterion", ["bcm", "bcc", "bdc", "bdm"])
def test_lcmv(cube, criterion):
    expected = constrained_scores([image.T for image in cube], 1e-4 * (cube**2).sum() / SAMPLES, criterion)
    ranks_by(cube, f"lcmv-{criterion}", expected)


def test_cmbs(cube, x):
    inverse = np.linalg.inv(x.T @ x + 1e-4 * (x**2).sum() / BANDS * np.eye(LINES * SAMPLES))

    def energy(bands):
        return np.linalg.inv(x[bands] @ inverse @ x[bands].T).sum()

    chosen, before = [0, 4, 7, 11], None
    while chosen != before:
        before = list(chosen)
        for place in range(K):
            rest = chosen[:place] + chosen[place + 1 :]
            chosen[place] = min(set(ALL) - set(rest), key=lambda band: energy([*rest, band]))
    assert select(cube, K, method="cmbs").indices == tuple(sorted(chosen))


def test_obi(cube):
    cube[5] = 300 * np.random.default_rng(0).normal(size=cube.shape[1:])
    x, lags = cube.reshape(BANDS, -1), [1, 2, 4, 8]

    def dimension(image):
        spread = [
            np.mean([(a - b) ** 2 for line in image for a, b in zip(line, line[lag:], strict=False)]) for lag in lags
        ]
        return 3 - scipy.stats.linregress(np.log(lags), np.log(spread)).slope / 2

    dimensions = [dimension(image) for image in cube]
    kept = [band for band in ALL if dimensions[band] <= (np.median(dimensions) + 3) / 2]
    assert 5 not in kept
    index = [x[band].std() / np.abs(np.corrcoef(x)[band, kept]).mean() if band in kept else 0 for band in ALL]
    ranks_by(cube, "obi", index)


def test_curve_fit(cube, x):
    wavelengths, mean = 400 + np.arange(BANDS) ** 1.5, x.mean(axis=1)
    expected = []
    for band in ALL:
        near = sorted(ALL, key=lambda other: abs(other - band))[:7]
        expected.append(
            abs(np.polynomial.Polynomial.fit(wavelengths[near], mean[near], 2)(wavelengths[band]) - mean[band])
        )
    ranks_by(described(cube, wavelengths=tuple(wavelengths)), "curve-fit", expected)


def distances(x):
    return cdist(x, x) / np.sqrt(x.shape[1])


def separation(d, density):
    nearest = [min((d[i, j] for j in ALL if (density[j], -j) > (density[i], -i)), default=0) for i in ALL]
    return np.array([value or max(nearest) for value in nearest])


def efdpc(x, k):
    d = distances(x)
    pairs = sorted(d[i, j] for i, j in combinations(ALL, 2))
    cutoff = pairs[round(0.02 * len(pairs)) - 1] / np.exp(k / BANDS)
    density = np.array([sum(np.exp(-((d[i, j] / cutoff) ** 2)) for j in ALL if j != i) for i in ALL])
    density, far = ((v - v.min()) / np.ptp(v) for v in (density, separation(d, density)))
    return density * far**2


def test_eca(cube, x):
    d = distances(x)
    density = [sum(np.exp(-30 * d[i, j] / d.mean()) for j in ALL) for i in ALL]
    ranks_by(cube, "eca", density * separation(d, density))


def test_efdpc(cube, x):
    agrees(cube, "efdpc", efdpc(x, K), K)


def test_mmca(cube):
    labels = arguments("mmca", cube)["labels"]
    mean, between, within = cube[:, labels > 0].mean(axis=1), 0, 0
    for label in (1, 2, 3):
        members = cube[:, labels == label]
        offset = members.mean(axis=1) - mean
        between += members.shape[1] * np.outer(offset, offset)
        within += members.shape[1] * np.cov(members, bias=True)
    within += 1e-6 * (labels > 0).sum() * np.diag(cube.var(axis=(1, 2)))
    eigenvalues, vectors = scipy.linalg.eigh(between, within)
    ranks_by(cube, "mmca", sum(e * v**2 / (v @ v) for e, v in zip(eigenvalues, vectors.T, strict=True)), labels=labels)


def test_triplet(cube, x):
    relevance = [max(information(x[b], x[n]) for n in (b - 1, b + 1) if n in ALL) for b in ALL]
    blues, greens, reds = (
        [b for b in range(first, first + 4) if relevance[b] >= np.median(relevance[first : first + 4])]
        for first in (0, 4, 8)
    )
    blue, red = max(((b, r) for b in blues for r in reds), key=lambda pair: independence(*x[list(pair)]))

    def third_order(green):
        three = x[[blue, green, red]]
        singles = sum(map(entropy, three))
        return (singles - sum(entropy(*pair) for pair in combinations(three, 2)) + entropy(*three)) / singles

    assert select(cube, 3, method="triplet").indices == (blue, min(greens, key=third_order), red)


def partitions():
    return [[range(a, b) for a, b in pairwise([0, *cuts, BANDS])] for cuts in combinations(range(1, BANDS), K - 1)]


def similarity(x):
    d = distances(x)
    scale = [sorted(np.delete(d[band], band))[5] for band in ALL]
    return np.array([[np.exp(-(d[i, j] ** 2) / (scale[i] * scale[j])) for j in ALL] for i in ALL])


@pytest.mark.parametrize(("method", "merit"), [("ocf", np.var), ("ocf-entropy", lambda band: entropy(band, bins=256))])
def test_ocf_by_normalised_cut(cube, x, method, merit):
    s = similarity(x)
    best = max(
        partitions(), key=lambda runs: sum(sum(s[i, j] for i in r for j in r if i != j) / s[r].sum() for r in runs)
    )
    assert select(cube, K, method=method).indices == tuple(max(run, key=lambda band: merit(x[band])) for run in best)


def test_ocf_by_top_rank_cut(cube, x):
    s, rank = similarity(x), efdpc(x, BANDS)
    worst = {}  # for each choice of bands, over the partitions that lead to it
    for runs in partitions():
        tops = tuple(max(run, key=rank.__getitem__) for run in runs)
        cut = max(np.delete(s[top], run).sum() for top, run in zip(tops, runs, strict=True))
        worst[tops] = min(cut, worst.get(tops, np.inf))
    assert worst[select(cube, K, method="ocf-trc").indices] == pytest.approx(min(worst.values()))


def test_mi_groups(cube, x):
    floor, r = noise(x) / x.var(axis=1), np.corrcoef(x)

    def teller(run):
        return max((sum(-np.log2(max(1 - r[i, j] ** 2, floor[j])) / 2 for j in run), i) for i in run)

    scores, bands = zip(
        *max(([teller(run) for run in runs] for runs in partitions()), key=lambda c: np.sum(c, 0)[0]), strict=True
    )
    selection = select(cube, K)
    assert selection.indices == bands
    assert selection.scores == pytest.approx(scores, rel=1e-4)


def test_mi_groups_does_not_depend_on_the_cached_rows(cube, monkeypatch):
    whole = select(cube, K)
    monkeypatch.setattr("cubezip.bands.groups.CACHED_ROWS", 5)
    assert select(cube, K) == whole


def test_mmca_does_not_depend_on_a_large_offset(cube):
    counts, known = np.rint(cube).astype(np.int64), arguments("mmca", cube)
    near, far = select(counts, **known), select(counts + 2**50, **known)
    assert far.indices == near.indices
    assert far.scores == pytest.approx(near.scores, rel=1e-6)
