"""`ndx.random` gives NumPy's very numbers, as NDArrays."""

import copy
import pickle

import numpy as np
import pytest

import ndx as nd
from ndx import settings
from ndx.routines import drawing
from tests.differential import LARGE, SMALL, assert_same, cases, check

# Each distribution's parameters, before its size.
PARAMETERS = {
    (): "random random_sample standard_normal standard_exponential standard_cauchy",
    (3,): "chisquare exponential pareto poisson power rayleigh standard_gamma standard_t weibull "
    "zipf",
    (0.3,): "geometric logseries",
    (2, 5): "beta f gamma gumbel integers laplace logistic lognormal noncentral_chisquare normal "
    "randint uniform vonmises wald",
    (9, 0.4): "binomial negative_binomial",
    (2, 3, 4): "hypergeometric noncentral_f triangular",
    ((1, 2, 3),): "choice dirichlet",
    (5, (0.5, 0.5)): "multinomial",
    ((3, 4), 2): "multivariate_hypergeometric",
    ((0, 0), ((1, 0.5), (0.5, 1))): "multivariate_normal",
}


def seeded(xp, kind):
    if kind == "global":
        xp.random.seed(7)
        return xp.random
    return getattr(xp.random, kind)(7)


@pytest.mark.parametrize("kind", ["default_rng", "RandomState", "global"])
def test_every_distribution(kind):
    def draws(xp):
        source = seeded(xp, kind)
        return [
            getattr(source, name)(*parameters, size=size)
            for parameters, names in PARAMETERS.items()
            for name in names.split()
            if hasattr(source, name)
            for size in (None, 3, (2, 0), (2, 2))
        ]

    for got, want in zip(draws(nd), draws(np), strict=True):
        assert type(got) is (nd.NDArray if type(want) is np.ndarray else type(want))
        np.testing.assert_array_equal(got, want, strict=True)


@cases("""
    r = xp.random.default_rng(1); r.normal(f8, 2), r.uniform(0, F8[0], (n, 3)), r.poisson(i4)
    r = xp.random.default_rng(1); r.choice(F8, 4), r.choice(n, 5, p=xp.full(n, 1 / n)), r.choice(F8)
    r = xp.random.default_rng(1); r.permutation(F8), r.permutation(n), r.permuted(F8, axis=1)
    r = xp.random.default_rng(1); y = F8 + 1; r.shuffle(F8); r.shuffle(f8[::2]); F8, f8, y
    r = xp.random.default_rng(1); y = F8 + 1; r.permuted(F8, axis=0, out=F8) is F8, F8, y
    r = xp.random.default_rng(1); y = f8 + 1; r.random(out=f8) is f8, f8, y
    r = xp.random.default_rng(1); y = f4 + 1; r.standard_normal(None, "f4", f4) is f4, f4, y
    r = xp.random.default_rng(1); rows = [f8, -f8, f8 * 2]; r.shuffle(rows); rows
    r = xp.random.default_rng(1); items = list("abcdef"); r.shuffle(items); items, r.bytes(3)
    xp.random.seed(1); y = F8 + 1; xp.random.shuffle(F8); F8, y, xp.random.rand(n, 2)
    xp.random.seed(i4[:3]); xp.random.randn(2), xp.random.sample(2), xp.random.choice(["a", "b"], 3)
    xp.random.default_rng(i4[:3]).random(2), xp.random.RandomState(i4[:3]).random(2)
    xp.random.Generator(xp.random.Philox(xp.random.SeedSequence(3))).integers(9, size=n, dtype="u1")
    [r.random(2) for r in xp.random.default_rng(1).spawn(2)]
    r = xp.random.RandomState(1); r.randn(); s = r.get_state(); r.rand(); r.set_state(s); r.randn(2)
    r = xp.random.RandomState(1); r.randn(); r.seed(4); r.randn(2), r.tomaxint(2)
    xp.random.default_rng(1).normal(0, -f8)  # raises
    xp.random.default_rng(1).random(-1)  # raises
    xp.random.default_rng(1).random(2**62)  # raises
    xp.random.default_rng("seed")  # raises
""")
def test_with_arrays(source):
    for n, pending in (SMALL, False), (LARGE // 8, True):
        check(source, n, pending)


@pytest.mark.parametrize("kind", ["default_rng", "RandomState"])
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda r: pickle.loads(pickle.dumps(r))])
def test_a_copy_goes_on_from_the_same_state(kind, duplicate):
    source = seeded(nd, kind)
    source.normal()  # the legacy generator keeps the second of a pair
    twin = duplicate(source)
    assert type(twin) is type(source)
    assert_same(twin.normal(size=3), np.asarray(source.normal(size=3)))


def test_the_classes_stand_for_numpys():
    for kind, name in ("default_rng", "Generator"), ("RandomState", "RandomState"):
        for made_by in np, nd:
            assert all(
                isinstance(seeded(made_by, kind), getattr(xp.random, name)) for xp in (np, nd)
            )
    assert not isinstance(nd.random.default_rng(), nd.random.RandomState)
    rng = nd.random.default_rng()
    assert nd.random.default_rng(rng) is rng
    assert type(rng.spawn(1)[0].random(1)) is nd.NDArray
    assert type(nd.random.default_rng(np.random.default_rng()).random(1)) is nd.NDArray


def test_the_global_state_is_numpys():
    np.random.seed(3)
    first = nd.random.randn(), np.random.randn(), pickle.loads(pickle.dumps(nd.random.randn))()
    nd.random.seed(3)
    assert first == tuple(np.random.randn(3))


def test_large_draws_are_private_so_that_work_on_them_fuses():
    rng, n = nd.random.default_rng(0), LARGE // 8
    draws = rng.random(n), rng.choice(5, n), rng.normal(rng.random(n)), nd.random.randn(n, 2)
    more = (
        rng.permutation(n),
        rng.multivariate_normal([0, 0], np.eye(2), n),
        rng.choice(draws[0], n),
    )
    with nd.profile() as profile:
        results = [x * 2 + 1 for x in draws + more]
    assert profile.kernels == 0 and len(results) == 7


@pytest.mark.parametrize("kind", ["default_rng", "RandomState"])
def test_scipy_takes_a_generator_as_its_seed(kind):
    stats, sparse = pytest.importorskip("scipy.stats"), pytest.importorskip("scipy.sparse")
    for draw in (
        lambda seed: stats.gamma(2).rvs(5, random_state=seed),
        lambda seed: sparse.random(5, 5, 0.5, random_state=seed).toarray(),
        lambda seed: stats.special_ortho_group.rvs(3, random_state=seed),
    ):
        assert_same(draw(seeded(nd, kind)), draw(seeded(np, kind)))


@pytest.mark.parametrize(
    ("caller", "kind"), [("scipy.stats", np.ndarray), ("scipy.stats.tests.test_fit", nd.NDArray)]
)
def test_a_library_draws_numpys_arrays_but_its_tests_do_not(caller, kind):
    assert type(eval("rand(3)", {"__name__": caller, "rand": nd.random.rand})) is kind


def test_scikit_learn_takes_a_random_state():
    cluster, model = (
        pytest.importorskip(f"sklearn.{name}") for name in ("cluster", "linear_model")
    )
    x = np.random.default_rng(0).random((40, 2))
    for fit in (
        lambda seed: cluster.KMeans(3, random_state=seed).fit(x).cluster_centers_,
        lambda seed: model.SGDRegressor(random_state=seed).fit(x, x[:, 0]).coef_,
    ):
        assert_same(fit(nd.random.RandomState(0)), fit(np.random.RandomState(0)))


BULK = {
    "random": (), "standard_normal": (), "standard_exponential": (), "normal": (-1, 0.3),
    "uniform": (0.1, 7), "exponential": (2.5,),
}  # fmt: skip


@pytest.mark.parametrize("name", BULK)
@pytest.mark.parametrize("bits", ["PCG64", "PCG64DXSM", "MT19937"])
@pytest.mark.parametrize(("threads", "rate"), [(1, None), (2, None), (5, None), (3, 1.1)])
def test_threads_draw_numpys_stream(name, bits, threads, rate, monkeypatch):
    monkeypatch.setattr(settings, "threads", threads)
    monkeypatch.setattr(drawing, "WORTH_A_THREAD", 100_000)
    if rate:  # every thread starts too late
        monkeypatch.setattr(drawing, "WORDS_A_SAMPLE", dict.fromkeys(drawing.WORDS_A_SAMPLE, rate))

    def draws(xp):
        source = xp.random.Generator(getattr(xp.random, bits)(threads))
        half_a_word = source.random(3, "f4")
        bulk = getattr(source, name)(*BULK[name], size=(7, 100_003))
        return half_a_word, bulk, source.random(3, "f4"), source.normal(size=3)

    for got, want in zip(draws(nd), draws(np), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("name", drawing.WORDS_A_SAMPLE)
def test_a_thread_that_jumps_ahead_finds_its_place(name):
    earlier = np.random.default_rng(0)
    later = drawing._ahead_of(earlier, drawing._start_of(10**6, name))
    getattr(earlier, name)(10**6)
    assert drawing._join(earlier, later, name, getattr(later, name)(10**6)) is later


@pytest.mark.filterwarnings("ignore:you are shuffling")
@pytest.mark.parametrize("columns", [3, LARGE])
@pytest.mark.parametrize("source", [np.random.RandomState, np.random.default_rng])
def test_numpys_own_shuffle_loses_no_row(source, columns):
    whole = nd.arange(6 * columns).reshape(6, -1) + 0
    for x in whole, whole[1:]:
        for _ in range(20):  # Python specialises a call that it repeats
            with pytest.raises(TypeError, match="would duplicate"):
                source(0).shuffle(x)
    assert whole.ravel().tolist() == list(range(6 * columns))
    whole[0], whole[1] = whole[1], whole[0]  # the same in Python does what NumPy's array does
    assert whole[0, 0] == whole[1, 0] == columns
