import stat
from types import SimpleNamespace

import pytest

from phasegate_hooks.inputs.filesystem import is_link


# IO_REPARSE_TAG_MOUNT_POINT, and IO_REPARSE_TAG_CLOUD, which OneDrive puts on real folders.
@pytest.mark.parametrize(("tag", "expected"), [(0xA0000003, True), (0x9000001A, False), (0, False)])
def test_a_windows_junction_is_a_link(tag, expected):
    assert is_link(SimpleNamespace(st_mode=stat.S_IFDIR, st_reparse_tag=tag)) == expected
