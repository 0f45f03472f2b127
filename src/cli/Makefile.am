# The roceway command.
