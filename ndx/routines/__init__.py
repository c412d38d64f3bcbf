"""The NumPy namespace, by topic. Importing the package declares ndx's own forms to the bridge."""

from ndx.routines import (  # noqa: F401
    attributes,
    calculus,
    conversion,
    creation,
    elementwise,
    joining,
    objects,
    products,
    rolling,
    searching,
)
