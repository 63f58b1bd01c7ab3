"""Habits of BUGS that a spec says another way: `cut`, `sort`, `inverse`, and totals computed from outcomes."""

from dataclasses import replace

import numpy as np

from cogspec.bugs.frames import array_of, find_rows
from cogspec.bugs.laws import Law
from cogspec.bugs.model import Definition, Model, expressions_of, reachable
from cogspec.bugs.tree import Call, Counter, Expression, Read, call, free_counters, substituted, walk
from cogspec.errors import InputError, blame


def _calls(definition: Definition, function: str) -> list[Call]:
    parts = walk(*expressions_of(definition.value))
    return [part for part in parts if isinstance(part, Call) and part.function == function]


def _counters(indices: tuple[Expression, ...]) -> list[str] | None:
    """If the indices are distinct counters and no more."""
    names = [index.name for index in indices if isinstance(index, Counter)]
    return names if len(set(names)) == len(indices) else None


def drop_cuts(model: Model) -> None:
    """`cut` stops feedback from data. Where no data lie beyond it, it does nothing."""
    for definition in (each for each in model.definitions if _calls(each, "cut")):
        beyond = reachable([definition.name], lambda name: (each.name for each in model.readers(name)))
        for other in model.definitions:
            if other.name in beyond and other.law and (model.is_observed(other) or other.law.censored_when):
                message = f"cut blocks the evidence in {other.name}, so the model is no joint distribution"
                raise InputError(
                    message, definition.position, hint="a spec can drop cut only where it serves predictions"
                )
        model.note("", "cut() served only predictions, which never feed back into a fit, so it is left out.")
    copies = {}
    for definition in model.definitions:
        name, is_whole = definition.name, len(definition.cells) == model.known[definition.name].size
        match definition.value:
            case Call(function="cut", arguments=(Read() as source,)) if (
                is_whole and source.indices == definition.indices
            ):
                copies[name] = source.name
    copies = {name: source for name, source in copies.items() if source not in copies}

    def plain(part: Expression) -> Expression:
        if isinstance(part, Read):
            return replace(part, name=copies.get(part.name, part.name))
        return part.arguments[0] if isinstance(part, Call) and part.function == "cut" else part

    model.definitions = [each for each in model.definitions if each.name not in copies]
    model.rewrite(plain)


def fix_totals(model: Model) -> None:
    """WinBUGS lets `n <- hits + misses` stand beside `hits ~ dbin(p, n)`, and takes `n` for data."""

    def reads_own_cell(reader: Definition, name: str) -> bool:
        return Read(name, reader.indices) in walk(*expressions_of(reader.value))

    for name, totals in model.by_name().items():
        if all(not each.law and not np.isnan(model.observations(each)).any() for each in totals):
            for outcome in filter(model.is_observed, model.readers(name)):
                if reads_own_cell(outcome, name) and any(reads_own_cell(each, outcome.name) for each in totals):
                    model.definitions = [each for each in model.definitions if each.name != name]
                    model.note(outcome.name, f"{name} was computed from this node's own data, so it is now data too.")


def restore_exponentials(model: Model) -> None:
    """JAGS's exp takes no vectors, so people write `e^x`. As `exp`, a spec can keep it from underflowing."""

    def plain(part: Expression) -> Expression:
        match part:
            case Call(function="^", arguments=(Read(indices=()) as base, power)) if model.known[base.name] == np.e:
                return call("exp", power)
        return part

    model.rewrite(plain)


def order_sorted(model: Model) -> None:
    for definition in [each for each in model.definitions if _calls(each, "sort")]:
        own = model.by_name()
        match definition.value:
            case Call(function="sort", arguments=(Read() as source, Counter() as along)) if (
                source.indices == definition.indices
                and len(_counters(source.indices) or ()) == len(definition.loops)
                and len(own[definition.name]) == len(own.get(source.name, ())) == 1
                and model.readers(source.name) == [definition]
                and (law := _ordered(model, own[source.name][0], definition, source.indices.index(along)))
            ):
                model.swap(own[source.name][0], replace(own[source.name][0], name=definition.name, value=law))
                model.swap(definition)
                model.note(definition.name, f"It was sort({source.name}), and has that prior in increasing order.")
            case _:
                message = "sort() can be translated only on a whole vector of draws from one continuous prior"
                raise InputError(f"{message}, which nothing else reads", definition.position)


def _ordered(model: Model, draws: Definition, result: Definition, axis: int) -> Law | None:
    law, counters = draws.law, _counters(draws.indices)
    if not law or not counters or law.is_discrete or law.joint or law.censored_when or model.is_observed(draws):
        return None
    is_whole = len(draws.cells) == len(result.cells) and (find_rows(draws.cells, result.cells) >= 0).all()
    is_alike = counters[axis] not in free_counters(*law.expressions())
    return replace(law, joint=draws.indices[axis]) if is_whole and is_alike else None


def invert_precisions(model: Model) -> None:
    for definition in list(model.definitions):
        if (law := definition.law) and law.family == "MvNormal" and "precision" in law.arguments:
            with blame(definition.position):
                covariance = _inverted_by_name(model, law) or _inverted_by_value(model, definition, law)
            arguments = {"mean": law.arguments["mean"], "cov": covariance}
            model.swap(definition, replace(definition, value=replace(law, arguments=arguments)))
            model.note(definition.name, "dmnorm took a precision matrix, and `cov` is its inverse.")
    for definition in [each for each in model.definitions if _calls(each, "inverse")]:
        if definition.law or model.readers(definition.name):
            message = "a spec cannot invert a matrix, so inverse() may only give dmnorm its whole precision matrix"
            raise InputError(message, definition.position)
        model.swap(definition)
        model.note("", f"{definition.name} is left out, since a spec cannot invert a matrix.")


def _inverted_by_name(model: Model, law: Law) -> Expression | None:
    assert law.inner
    precision, span = law.arguments["precision"], (law.inner.first, law.inner.last)
    if isinstance(precision, Read) and len(sources := model.by_name().get(precision.name, [])) == 1:
        source = sources[0]
        counters = _counters(source.indices)
        if (
            counters
            and isinstance(source.value, Expression)
            and [(loop.first, loop.last) for loop in source.loops[-2:]] == [span, span]
        ):
            precision = substituted(source.value, dict(zip(counters, precision.indices, strict=True)))
    is_inverse = isinstance(precision, Call) and precision.function == "inverse"
    if (
        isinstance(precision, Call)
        and is_inverse
        and precision.arguments[1:] == (law.joint, Counter(law.inner.counter))
    ):
        return precision.arguments[0]
    return None


def _inverted_by_value(model: Model, definition: Definition, law: Law) -> Expression:
    assert law.inner and law.joint
    precision = law.arguments["precision"]
    frame, owners = definition.frame.entered(law.inner, model.known)
    sizes, values = np.unique(np.bincount(owners)), frame.values(precision, model.known)
    if len(sizes) > 1 or not np.isfinite(values).all():
        message = "the precision matrix of dmnorm must be data, or inverse() of a covariance matrix"
        raise InputError(message, hint="a spec's MvNormal takes the covariance")
    matrices = values.reshape(-1, sizes[0], sizes[0])
    if not np.allclose(matrices, matrices.swapaxes(1, 2)) or (np.linalg.eigvalsh(matrices) <= 0).any():
        raise InputError("the precision matrix of dmnorm is not symmetric and positive definite")
    axes = (law.joint, Counter(law.inner.counter))
    indices = (
        *(
            index
            for index in definition.indices
            if index != law.joint and free_counters(precision) - free_counters(*axes)
        ),
        *axes,
    )
    inverses = array_of(frame.cells(indices, model.known).astype(int), np.linalg.inv(matrices).ravel())
    return Read(model.add_data(f"{definition.name}_covariance", inverses), indices)


def unsign_times(model: Model) -> None:
    """`dwiener` gives a time at the lower bound a minus sign, where a spec has the time and the response."""
    for name, definitions in model.by_name().items():
        if not (diffusions := [each for each in definitions if each.law and each.law.family == "Wiener"]):
            continue
        is_observed = not any(np.isnan(model.observations(each)).any() for each in definitions)
        if len(diffusions) < len(definitions) or not is_observed or model.readers(name):
            message = "dwiener can be translated only for an array that is all data, and that nothing else reads"
            raise InputError(message, diffusions[0].position, hint="remove predictions: a spec makes its own")
        signed = model.known[name]
        response = model.add_data(f"{name}_upper", np.where(np.isnan(signed), np.nan, signed > 0))
        model.known[name] = np.abs(signed)
        for each in diffusions:
            assert each.law
            arguments = {**each.law.arguments, "response": Read(response, each.indices)}
            model.swap(each, replace(each, value=replace(each.law, arguments=arguments)))
        model.note(name, "The times are now positive, and `response` is 1 where they were, at the upper bound.")


def note_assumptions(model: Model) -> None:
    for definition in model.definitions:
        name, family = definition.name, definition.law.family if definition.law else None
        if family == "ShiftedWald":
            model.note(name, "ShiftedWald is an add-on to WinBUGS. Its arguments were read as drift, boundary, shift.")
        if family == "Poisson" and np.all(model.observations(definition) == 0):
            model.note(name, "This zeros trick is kept as written. An entry of `distributions` would also predict.")
        if _calls(definition, "sign"):
            model.note(name, "trunc() rounds towards zero, as in JAGS. WinBUGS rounds down.")
