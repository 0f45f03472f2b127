"""Carries the variables that one command sets over to later commands, as a shell would."""

import dataclasses


def inherit_from(machine, *wrapper):
    """The machine with the variables that `wrapper` gives to a command named after it."""
    file = machine.folder / ".environment"
    # Unlike dash, bash keeps exported functions, such as `module`.
    machine.run(*wrapper, "bash", "-c", 'env -0 >"$0"', file)
    env = dict(entry.split("=", 1) for entry in file.read_text().split("\0")[:-1])
    return dataclasses.replace(machine, env=env)


def after_typing(machine, text):
    """The machine with the variables that bash has once it has run `text`."""
    return inherit_from(machine, "bash", "-c", 'eval "$0" && exec "$@"', text)
