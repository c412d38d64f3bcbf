"""What inference raises."""


class ShapeConflict(ValueError):
    """No arrays of the described shapes could run the program."""


class IndexConflict(ShapeConflict, IndexError):
    """A conflict for which NumPy would raise IndexError."""


class CannotInfer(TypeError):
    """The program asked for something that shapes and dtypes alone do not tell."""
