"""Users without privileges, who may not be able to read the clone."""

import contextlib
import pwd
import tempfile
from pathlib import Path


def as_user(name, home):
    """The command that runs another command as that user, in the folder `home`."""
    ids = ("--reuid", name, "--regid", pwd.getpwnam(name).pw_gid, "--clear-groups")
    return ["setpriv", *ids, "env", "-C", home, f"HOME={home}"]


@contextlib.contextmanager
def public_folder():
    """An empty folder outside the clone, which every user may enter."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        folder.chmod(0o755)
        yield folder
