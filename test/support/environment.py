"""Carries the variables that one command sets over to later commands, as a shell would."""

import dataclasses


def read_variables(file):
    """The variables that `env -0` has written to a file."""
    return dict(entry.split("=", 1) for entry in file.read_text().split("\0")[:-1])


def inherit_from(machine, *wrapper):
    """The machine with the variables that `wrapper` gives to a command named after it."""
    file = machine.folder / ".environment"
    # Unlike dash, bash keeps exported functions, such as `module`.
    machine.run(*wrapper, "bash", "-c", 'env -0 >"$0"', file)
    return dataclasses.replace(machine, env=read_variables(file))


def after_typing(machine, text):
    """The machine with the variables that bash has once it has run `text`."""
    return inherit_from(machine, "bash", "-c", 'eval "$0" && exec "$@"', text)
