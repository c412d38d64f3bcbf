"""Inference against NumPy, on random programs with random facts hidden."""

import functools

import pytest

import ndx as nd
from ndx.inference import CannotInfer

from .programs import Program

pytestmark = pytest.mark.filterwarnings("ignore")  # NumPy's, about the values
BATCH = 400


def hide(dice, array, share):
    """A true description of the array. A name holds its size, so that it can be checked."""

    def size(own):
        name = f"n{own}" if own else -1
        return dice.of(-1, -1, name) if dice.random() < share else own

    shape = None if dice.random() < share / 3 else tuple(map(size, array.shape))
    return nd.Spec(shape, None if dice.random() < share / 4 else array.dtype)


def describes(spec, array):
    if spec.dtype is not None and spec.dtype != array.dtype:
        return False
    if spec.shape is None:
        return True
    pairs = zip(spec.shape, array.shape, strict=False)
    return spec.ndim == array.ndim and all(size in (-1, own, f"n{own}") for size, own in pairs)


@pytest.fixture(scope="module", params=range(4))
def batch(request):
    return [Program(request.param * BATCH + number) for number in range(BATCH)]


def test_exact_when_nothing_is_hidden(batch):
    for program in batch:
        if program.error is None and not program.reads_values:
            found = nd.infer(functools.partial(program, nd), *program.inputs)
            truth = {name: nd.Spec(x.shape, x.dtype) for name, x in program.values.items()}
            assert found.result == truth, str(program)
            assert found.complete


def test_refuses_what_numpy_refuses(batch):
    wrong = [each for each in batch if each.error is not None and not each.reads_values]
    assert len(wrong) > BATCH // 20
    for program in wrong:
        with pytest.raises((ValueError, TypeError, IndexError)) as caught:
            nd.infer(functools.partial(program, nd), *program.inputs)
        assert caught.type is not CannotInfer, str(program)


@pytest.mark.parametrize("share", [0.2, 0.5, 0.9])
def test_never_contradicts_the_truth(batch, share):
    finished = 0
    for program in (each for each in batch if each.error is None):
        dice = program.dice
        dice.seed(f"{program}{share}")
        specs = [hide(dice, x, share) for x in program.inputs]
        out = {name: hide(dice, x, dice.of(0, 0.5, 4, 4, 4)) for name, x in program.values.items()}
        try:
            found = nd.infer(functools.partial(program, nd), *specs, out=out)
        except CannotInfer as error:  # the program itself asked for something that was hidden
            assert "number of axes" in str(error) or "could be a mask" in str(error)
            continue
        finished += 1
        for name, array in program.values.items():
            assert describes(found.result[name], array), f"{name}\n{program}\n{found}"
    assert finished > BATCH // 2
