"""Shape inference takes time in proportion to a program's length, whichever way facts flow."""

import ndx as nd


def forward(operations):
    """A network whose weights each get their first size from the layer before."""

    def network(x, layers):
        for w, bias in layers:
            x = nd.tanh(x @ w + bias) * 2
        return x

    layers = [(nd.Spec((-1, 64), "f4"), nd.Spec((64,), "f4"))] * (operations // 4)
    return network, (nd.Spec(("batch", 784), "f4"), layers), None


def backward(operations):
    """Nothing is known until the result's shape, which must travel back through every step."""

    def chain(x):
        for _ in range(operations // 4):
            x = nd.expand_dims(nd.pad(x, 1).T, 0).sum(axis=(0,))
        return x

    return chain, (nd.Spec(None, "f4"),), nd.Spec((operations, operations + 1))


def symbolic(operations):
    """Reshapes whose sizes stay products of names."""

    def chain(x):
        batch, _, width = x.shape
        for _ in range(operations // 4):
            x = (nd.exp(x.reshape(-1, width)) + 1).reshape(batch, -1, width)
        return x

    return chain, (nd.Spec(("batch", "time", 64), "f4"),), None


PROGRAMS = {program.__name__: program for program in (forward, backward, symbolic)}


class Inference:
    params = (list(PROGRAMS), [1_000, 10_000])
    param_names = ("program", "operations")

    def setup(self, program, operations):
        self.function, self.specs, self.out = PROGRAMS[program](operations)
        assert nd.infer(self.function, *self.specs, out=self.out).complete

    def time_infer(self, program, operations):
        nd.infer(self.function, *self.specs, out=self.out)
