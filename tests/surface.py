"""The public API as lines of text. `python -m tests.surface > tests/released/api.txt` records today's."""

import dataclasses
import inspect

import typer

import storyend
from storyend.cli.app import app
from storyend.models.table import ARCHITECTURES, architecture_class
from storyend.training.settings import Training


def parameters(name, function):
    yield name
    for place, own in enumerate(inspect.signature(function).parameters.values()):
        position = f" at {place}" * (own.kind is own.POSITIONAL_OR_KEYWORD)
        yield f"{name}({own.name}{position}{' optional' * (own.default is not own.empty)})"


def python():
    for name in storyend.__all__:
        found = getattr(storyend, name)
        if not inspect.isclass(found):
            yield from parameters(name, found)
            continue
        yield name
        if dataclasses.is_dataclass(found):
            yield from (f"{name}.{field.name} at {place}" for place, field in enumerate(dataclasses.fields(found)))
        for member, value in vars(found).items():
            if not member.startswith("_"):
                yield from parameters(f"{name}.{member}", value) if inspect.isfunction(value) else [f"{name}.{member}"]


def commands(command, path="storyend"):
    yield path
    yield from (f"{path} {flag}" for own in command.params for flag in own.opts if flag.startswith("-"))
    for name, own in getattr(command, "commands", {}).items():
        yield from commands(own, f"{path} {name}")


def settings():
    yield from (f"--set {key}" for key in Training.names())
    for name in ARCHITECTURES:
        yield from (f"train {name} --set {key}" for key in architecture_class(name, ()).Config.names())


def routes():
    from storyend.web.app import create_app

    description = create_app(None, None).openapi()
    for path, methods in description["paths"].items():
        for method, route in methods.items():
            yield f"{method.upper()} {path}"
            yield from (f"{method.upper()} {path} ?{own['name']}" for own in route.get("parameters", ()))
    for name, schema in description["components"]["schemas"].items():
        yield from (f"JSON {name}.{key}" for key in schema.get("properties", ()))


def surface():
    return {*python(), *commands(typer.main.get_command(app)), *settings(), *routes()}


if __name__ == "__main__":
    print("\n".join(sorted(surface())))
