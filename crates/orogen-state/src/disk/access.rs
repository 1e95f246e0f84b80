//! Gives what Orogen keeps beside a state the owner, group, mode and access list that suit the state's users.
//!
//! All of it is done as far as this user may. What cannot be opened to the right people stays closed.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;

use super::{companion, parent};

const STICKY: u32 = 0o1000;
const GROUP: u32 = 0o070;
const OTHERS: u32 = 0o007;
const SHARED_WRITE: u32 = 0o022;

struct Access {
    owner: u32,
    group: u32,
    mode: u32,
    list: Option<Vec<u8>>,
}

impl Access {
    fn of(path: &Path) -> io::Result<Access> {
        let metadata = fs::metadata(path)?;
        Ok(Access { owner: metadata.uid(), group: metadata.gid(), mode: metadata.mode(), list: acl::read(path) })
    }

    /// Never follows a link: another user may have put it there.
    fn give_to(self, path: &Path) -> io::Result<()> {
        let file = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
        let found = file.metadata()?;
        if !found.is_dir() && (!found.is_file() || found.nlink() > 1) {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        if found.uid() != self.owner {
            // Only root may.
            let _ = fchown(&file, Some(self.owner), None);
        }
        let same_group = found.gid() == self.group || fchown(&file, None, Some(self.group)).is_ok();
        let list = if same_group { self.list.as_deref() } else { None };
        let same_list = acl::write(&file, list);
        let mut mode = self.mode;
        if !same_group || !same_list {
            // The group's bits would now speak of other people.
            mode = (mode & !GROUP) | ((mode & OTHERS) << 3);
        }
        if found.mode() & 0o7777 != mode || self.list.is_some() {
            file.set_permissions(Permissions::from_mode(mode))?;
        }
        Ok(())
    }
}

/// Lets exactly those read and write the file at `path` who may do so to `model`.
pub fn share_file(path: &Path, model: &Path) -> io::Result<()> {
    let access = Access::of(model)?;
    Access { mode: access.mode & 0o666 | 0o600, ..access }.give_to(path)
}

/// Anyone may list `.orogen` and the directory of a state in it: the names are no secret, and a reader must see that
/// there is no journal. Those may write there who could replace the state anyway.
pub fn share_dir(dir: &Path) -> io::Result<()> {
    let access = if companion::is_root(dir) {
        Access::of(parent(dir))?
    } else if let Some(state) = companion::state_of(dir) {
        writers_of(&state)?
    } else {
        return Ok(());
    };
    Access { mode: access.mode & 0o3777 | 0o755, ..access }.give_to(dir)
}

fn writers_of(state: &Path) -> io::Result<Access> {
    let home = Access::of(parent(state))?;
    // In a sticky directory, such as /tmp, nobody can replace another's file.
    let is_sticky = home.mode & STICKY != 0;
    if !is_sticky && home.mode & SHARED_WRITE != 0 {
        return Ok(home);
    }
    let file = Access::of(state)?;
    let owner = if is_sticky || home.owner == 0 { file.owner } else { home.owner };
    // With an access list, the group's bits are not the group's.
    let writers = if file.list.is_some() { SHARED_WRITE & OTHERS } else { SHARED_WRITE };
    Ok(Access { owner, group: file.group, mode: file.mode & writers, list: None })
}

#[cfg(target_os = "linux")]
mod acl {
    use std::fs::File;
    use std::path::Path;

    use rustix::fs::{XattrFlags, fremovexattr, fsetxattr, getxattr};
    use rustix::io::Errno;

    const NAME: &str = "system.posix_acl_access";
    const LARGEST: usize = 1 << 16;

    pub fn read(path: &Path) -> Option<Vec<u8>> {
        let mut list = vec![0; LARGEST];
        let length = getxattr(path, NAME, &mut list[..]).ok()?;
        list.truncate(length);
        Some(list)
    }

    /// `None` removes the list that a new file inherits from its directory. False if that failed.
    pub fn write(file: &File, list: Option<&[u8]>) -> bool {
        match list {
            Some(list) => fsetxattr(file, NAME, list, XattrFlags::empty()).is_ok(),
            None => matches!(fremovexattr(file, NAME), Ok(()) | Err(Errno::NODATA | Errno::NOTSUP)),
        }
    }
}

/// Elsewhere a file keeps the list that it inherits.
#[cfg(not(target_os = "linux"))]
mod acl {
    pub fn read(_path: &std::path::Path) -> Option<Vec<u8>> {
        None
    }

    pub fn write(_file: &std::fs::File, _list: Option<&[u8]>) -> bool {
        true
    }
}
