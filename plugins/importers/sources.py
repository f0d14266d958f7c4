"""What the importers share: telling sources apart, and the steps of an import."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from rulekit import Link, Model, RulekitError
from rulekit.importing import (
    Feature,
    ImportOptions,
    Inputs,
    SourceModel,
    build_model,
    cannot_import,
    check_model,
)

_HEAD_BYTES = 256


@attrs.frozen
class Table:
    """What one step of a pipeline hands to the next."""

    features: Sequence[Feature]
    inputs: Inputs
    sparse: bool = False
    is_array: bool = False  # not a frame, so all features have one type

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.result_type(*{feature.dtype for feature in self.features})


@attrs.frozen
class Reader:
    """A library's model, before it is known what its features are made of."""

    names: Sequence[str] | None
    count: int
    default_name: str
    read: Callable[[Table], SourceModel]
    predict: Callable[[Any], Any]

    def imported(self, options: ImportOptions) -> Model:
        inputs = Inputs(self.names, self.count, self.default_name, options)
        source = self.read(Table(inputs.features(), inputs))
        model = build_model(source, inputs, options)
        if options.check and inputs.frame is not None:
            check_model(model, source, inputs, self.predict)
        return model


def library_of(source: Any) -> str:
    return type(source).__module__.partition(".")[0]


def comes_from(source: Any, library: str) -> bool:
    """True of a subclass too, so that it can be refused by name."""
    return any(kind.__module__.partition(".")[0] == library for kind in type(source).__mro__)


def check_class(source: Any, library: str) -> None:
    if library_of(source) != library:  # a subclass may predict in another way
        raise cannot_import(f"the custom class {type(source).__name__}")


def not_fitted(source: Any) -> RulekitError:
    return RulekitError(f"This {type(source).__name__} is not fitted. Call its `fit` first.")


def answers_of(estimator: Any) -> Callable[[Any], Any]:
    answer: Callable[[Any], Any] = getattr(estimator, "predict_proba", None) or estimator.predict
    return answer


def classes_of(wrapper: Any, link: Link, n_sums: int, objective: str) -> list[Any]:
    """A scikit-learn wrapper's own. With None for the wrapper, they are numbered."""
    count = {"logistic": 2, "softmax": n_sums}.get(link.name, 0)
    if wrapper is None:
        return list(range(count))
    classes: list[Any] = wrapper.classes_.tolist() if hasattr(wrapper, "predict_proba") else []
    if len(classes) != count:
        raise cannot_import(
            f"{type(wrapper).__name__} with the objective {objective} and {len(classes)} classes"
        )
    return classes


def set_bits(words: Sequence[int]) -> frozenset[int]:
    """The members of a set that is held as 32-bit words."""
    bits = np.unpackbits(np.array(words, "<u4").view(np.uint8), bitorder="little")
    return frozenset(np.flatnonzero(bits).tolist())


def head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_HEAD_BYTES)
    except OSError as error:
        raise RulekitError(f"Cannot read {path}: {error.strerror}.") from error


@contextmanager
def parsing(source: Any, library: str) -> Iterator[None]:
    """A file that cannot be made sense of is the file's fault, not the importer's."""
    try:
        yield
    except (ValueError, LookupError, TypeError, ArithmeticError, AttributeError, RecursionError) as error:
        if not isinstance(source, Path):
            raise
        raise RulekitError(
            f"{source} is damaged, or is not a whole {library} model ({type(error).__name__}: {error}). "
            "Save it again."
        ) from error


def check_tree(left: Sequence[int], right: Sequence[int]) -> None:
    """The children of the inner nodes. A node with two parents could make a walk endless."""
    children = [0, *left, *right]
    if len(set(children)) < len(children) or min(children) < 0:
        raise ValueError("the nodes of a tree do not form a tree")
