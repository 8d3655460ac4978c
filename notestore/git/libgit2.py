"""pygit2, with our limits and none of the user's git configuration. Import it from here."""

import pygit2
from pygit2.enums import ConfigLevel

from notestore.settings import MIB

__all__ = ["pygit2"]

for _level in (ConfigLevel.SYSTEM, ConfigLevel.XDG, ConfigLevel.GLOBAL):
    pygit2.settings.search_path[_level] = ""
pygit2.settings.mwindow_size = 8 * MIB
pygit2.settings.mwindow_mapped_limit = 96 * MIB
pygit2.settings.mwindow_file_limit = 128
pygit2.settings.cache_max_size(16 * MIB)
