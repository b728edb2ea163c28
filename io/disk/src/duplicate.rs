//! A second name for a large file that never changes, such as a model's weights.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::Path;

use positioned_io::Cursor;
use same_file::Handle;

/// Gives the new name `to` the bytes of `file`, which was opened at `from`: as a copy-on-write
/// clone, else as a read-only hard link, else as a copy.
///
/// A link shares every later write, so it is made only if the file `is_immutable` or is read-only
/// already. Other people's files keep their permissions that way too.
pub fn duplicate(file: &File, from: &Path, is_immutable: bool, to: &Path) -> io::Result<()> {
    let (original, mut permissions) =
        (Handle::from_file(file.try_clone()?)?, file.metadata()?.permissions());
    // The name may be a symbolic link, and may have been given to another file since.
    let is_original = |path: &Path| Handle::from_path(path).is_ok_and(|found| found == original);
    if let Ok(from) = from.canonicalize() {
        let may_link = is_immutable || permissions.readonly();
        let is_shared = if reflink_copy::reflink(&from, to).is_ok() {
            is_original(&from)
        } else if may_link && fs::hard_link(&from, to).is_ok() {
            permissions.set_readonly(true);
            is_original(to) && fs::set_permissions(to, permissions).is_ok()
        } else {
            false
        };
        if is_shared {
            return Ok(());
        }
    }
    // Never written through: what stands at `to` by now may be a link to the original.
    drop(fs::remove_file(to));
    let mut bytes = BufReader::with_capacity(1 << 20, Cursor::new(file));
    io::copy(&mut bytes, &mut File::create_new(to)?).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_may_change_is_neither_shared_nor_made_read_only() {
        let folder = tempfile::tempdir().unwrap();
        let [from, to] = ["from", "to"].map(|name| folder.path().join(name));
        fs::write(&from, "old").unwrap();
        duplicate(&File::open(&from).unwrap(), &from, false, &to).unwrap();
        assert!(!from.metadata().unwrap().permissions().readonly());
        fs::write(&from, "new").unwrap();
        assert_eq!(fs::read(to).unwrap(), b"old");
    }

    #[cfg(unix)]
    #[test]
    fn the_bytes_are_those_that_were_opened_whatever_became_of_their_name() {
        let folder = tempfile::tempdir().unwrap();
        let [from, next, to, again] =
            ["from", "next", "to", "again"].map(|it| folder.path().join(it));
        fs::write(&from, "old").unwrap();
        let file = File::open(&from).unwrap();
        fs::write(&next, "new").unwrap();
        fs::rename(&next, &from).unwrap();
        duplicate(&file, &from, true, &to).unwrap();
        assert_eq!([&to, &from].map(|path| fs::read(path).unwrap()), [b"old", b"new"]);
        fs::remove_file(&from).unwrap();
        duplicate(&file, &from, true, &again).unwrap();
        assert_eq!(fs::read(again).unwrap(), b"old");
    }
}
