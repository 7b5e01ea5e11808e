import pytest

from evalhawk_sdk.internal.files.atomic import atomic_write


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    file = tmp_path / "new" / "file"
    with atomic_write(file) as stream:
        stream.write(b"old")

    with pytest.raises(KeyboardInterrupt), atomic_write(file):
        raise KeyboardInterrupt

    assert [each.read_bytes() for each in file.parent.iterdir()] == [b"old"]


def test_links_and_permissions_are_kept(tmp_path):
    file, link = tmp_path / "file", tmp_path / "link"
    file.touch(mode=0o600)
    link.symlink_to(file)

    with atomic_write(link) as stream:
        stream.write(b"new")

    assert link.is_symlink()
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (b"new", 0o600)
