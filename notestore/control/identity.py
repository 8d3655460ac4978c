"""What tells one data folder, and those recovered from it, from every other."""

from notestore.control.database import Control


def identity(control: Control) -> str:
    return str(control.connection.execute("SELECT id FROM identity").fetchone()[0])
