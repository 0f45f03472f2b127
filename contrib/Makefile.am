# The programs that contrib/race runs.
