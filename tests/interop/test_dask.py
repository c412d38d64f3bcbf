import numpy as np
import pytest

import ndx as nd

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
DATA = np.random.default_rng(0).random((600, 512))
CHUNKS = 300, 256


def chain(x):
    return np.sqrt(x * x + 1) - abs(x) / 2


def assigned(x):
    x = x + 0
    x[x > 0.5] = 0
    x[3:400, 7] = -1
    return x


CASES = {
    "chain": chain,
    "where": lambda x: da.where(x > 0.5, x, 0).astype(np.float32),
    "with NumPy's": lambda x: x + DATA[0] + da.ones(512),
    "sum": lambda x: chain(x).sum(axis=0),
    "mean": lambda x: x.mean(),
    "std": lambda x: x.std(axis=1),
    "nanmax": lambda x: da.nanmax(x, axis=1),
    "argmax": lambda x: x.argmax(axis=0),
    "cumsum": lambda x: x.cumsum(axis=0),
    "matmul": lambda x: x.T @ x,
    "einsum": lambda x: da.einsum("ij,ij->i", x, x),
    "slices": lambda x: x[::-2, 5:] + 1,
    "take": lambda x: x[[599, 0, 310]],
    "mask": lambda x: x[x[:, 0] > 0.5],
    "assignment": assigned,
    "rechunk": lambda x: x.rechunk((200, 512)).reshape(-1),
    "concatenate": lambda x: da.concatenate([x, x + 1]),
    "overlap": lambda x: x.map_overlap(lambda b: b + np.roll(b, 1, 0), 1, boundary="reflect"),
    "histogram": lambda x: da.histogram(x, 5, (0, 1))[0],
    "percentile": lambda x: da.percentile(x[:, 0], [10, 50]),
    "svd": lambda x: da.linalg.svd(x[:, :8])[1],
}


@pytest.mark.parametrize("name", CASES)
def test_it_computes_what_numpys_chunks_do(name):
    got = CASES[name](nd.to_dask(DATA, CHUNKS)).compute()
    expected = CASES[name](da.from_array(DATA, CHUNKS)).compute()
    assert type(got) is nd.NDArray or name in ("mean", "histogram")
    np.testing.assert_allclose(np.asarray(got), expected, 1e-11, strict=True)


SOURCES = {
    "NumPy": lambda: nd.to_dask(DATA, CHUNKS),
    "ndx": lambda: nd.to_dask(nd.array(DATA), CHUNKS),
    "Dask": lambda: nd.to_dask(da.from_array(DATA, CHUNKS)),
    "Dask, rechunked": lambda: nd.to_dask(da.from_array(DATA, 150), CHUNKS),
    "from_array": lambda: da.from_array(nd.array(DATA), CHUNKS),
}


@pytest.mark.parametrize("name", SOURCES)
def test_a_chain_is_one_kernel_for_each_chunk(name):
    x = SOURCES[name]().persist()
    nd.evaluate(*dask.compute(*x.to_delayed().ravel()))
    with nd.profile() as p:
        got = chain(x).max(axis=1, keepdims=True).persist(scheduler="sync")
        chunks = nd.evaluate(*dask.compute(*got.to_delayed().ravel()))
    fused = [calls for kind, what, calls, _ in p.rows() if kind != "compile" and "sqrt" in what]
    assert fused == [4] and all("multiply" not in what or "max" in what for _, what, *_ in p.rows())
    np.testing.assert_array_equal(np.vstack(chunks), chain(DATA).max(axis=1, keepdims=True))


def test_a_file_is_read_when_its_task_runs(tmp_path):
    file = np.memmap(tmp_path / "a", float, "w+", shape=DATA.shape)
    result = (nd.to_dask(file, CHUNKS) + 1).persist()
    file[:] = 5
    assert result.max().compute() == 1


def test_names_follow_values():
    tokens = [dask.base.tokenize(nd.array(DATA) + k) for k in (1, 1, 2)]
    assert tokens[0] == tokens[1] != tokens[2]


def test_a_masked_array_is_refused():
    with pytest.raises(TypeError, match="MaskedArray"):
        nd.to_dask(da.ma.masked_greater(da.ones(3), 0))


def test_a_users_scalar_function_travels():
    cloudpickle = pytest.importorskip("cloudpickle")
    step = nd.elementwise(lambda x: 1.0 if x > 0.5 else x)
    step(0.0)
    got = nd.to_dask(DATA, CHUNKS).map_blocks(cloudpickle.loads(cloudpickle.dumps(step)))
    np.testing.assert_array_equal(got.compute(), np.where(DATA > 0.5, 1, DATA))


def test_xarray_on_dask_on_ndx():
    array = pytest.importorskip("xarray").DataArray(nd.to_dask(DATA, CHUNKS), dims=("t", "s"))
    got = (array - array.mean("t")).compute()
    assert type(got.data) is nd.NDArray
    np.testing.assert_allclose(got.values, DATA - DATA.mean(axis=0), atol=1e-14)


def test_it_becomes_a_dataframe():
    pytest.importorskip("pyarrow")
    frames = pytest.importorskip("dask.dataframe")
    x = nd.to_dask(DATA, CHUNKS) + 1
    np.testing.assert_array_equal(x.to_dask_dataframe().compute(), DATA + 1)
    assert frames.from_dask_array(x[:, 0]).max().compute() == DATA[:, 0].max() + 1
    np.testing.assert_array_equal(frames.from_array(nd.array(DATA)).compute(), DATA)


def test_a_chunks_size_is_that_of_its_computed_memory(pending, values):
    pytest.importorskip("distributed")
    x = pending()
    assert dask.sizeof.sizeof(x) == values.nbytes and not nd.explain(x).kernels
    assert dask.sizeof.sizeof(nd.broadcast_to(x[0], (10**6, 288))) == values[0].nbytes


@pytest.mark.parametrize("pick", [lambda x: x, np.transpose])
def test_serialising_copies_nothing(pick, pending, values):
    protocol = pytest.importorskip("distributed.protocol")
    x = pending(pick)
    header, (frame,) = protocol.serialize(x, ["dask"], on_error="raise")
    assert np.shares_memory(np.frombuffer(frame), x)
    received = bytearray(frame)
    back = protocol.deserialize(header, [memoryview(received)])
    assert type(back) is nd.NDArray and nd.explain(back + 1).kernels
    assert np.shares_memory(np.frombuffer(received), back)
    np.testing.assert_array_equal(back, pick(values))


def test_a_chunk_returns_to_its_device(device):
    protocol = pytest.importorskip("distributed.protocol")
    back = protocol.deserialize(*protocol.serialize(nd.arange(3), ["dask"], on_error="raise"))
    assert back.device == device and back.tolist() == [0, 1, 2]


@pytest.mark.slow
def test_a_cluster_spills_data_that_its_workers_cannot_hold(tmp_path):
    distributed = pytest.importorskip("distributed")
    limit, chunk, count = 800 << 20, 1 << 21, 112  # 1.75 GiB in chunks of 16 MiB

    def state(dask_worker):
        from ndx import settings

        kinds = {type(each) for each in dask_worker.data.memory.values() if np.ndim(each)}
        return settings.threads, len(dask_worker.data.disk), kinds

    with (
        dask.config.set(temporary_directory=str(tmp_path)),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=limit,
            host="127.0.0.1",
            dashboard_address=None,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        workers = set(client.nthreads())
        x = (nd.to_dask(da.arange(chunk * count, chunks=chunk, dtype=float)) * 2 + 1).persist()
        distributed.wait(x)
        assert x.nbytes > 2 * limit
        for threads, spilled, kinds in client.run(state).values():
            assert threads == 1 and spilled > 0 and kinds == {nd.NDArray}
        total = x + x[::-1]  # which takes chunks from the disk, and from the other worker
        assert dask.compute(total.min(), total.max()) == (2 * x.size,) * 2
        end = x[-chunk:].compute()
        assert type(end) is nd.NDArray and end[-1] == 2 * x.size - 1
        assert set(client.nthreads()) == workers  # none was killed for its memory


@pytest.mark.slow
def test_the_race_checks_its_answers_and_reports(capsys):
    pytest.importorskip("distributed")
    from benchmarks import dask_race

    dask_race.main(["--scheduler=threads", "--rows=200", "--chunk-rows=100", "--repeats=1"])
    assert "geomean of fused work" in capsys.readouterr().out
