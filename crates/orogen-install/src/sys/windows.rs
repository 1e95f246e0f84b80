use std::fs::{self, File, Metadata};
use std::io;
use std::os::windows::fs::MetadataExt;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use orogen_host::Env;
use windows_sys::Win32::Storage::FileSystem::{FILE_BASIC_INFO, FileBasicInfo, GetFileInformationByHandleEx};

use super::FileIdentity;

/// File times count ticks of 100 ns from the year 1601.
const TICKS_BEFORE_1970: i64 = 116_444_736_000_000_000;

/// The change time is part of the identity because it moves on when a program sets the other times back.
pub fn identity(file: &File, meta: &Metadata) -> Option<FileIdentity> {
    let place = winapi_util::file::information(file).ok()?;
    let ticks = u64::try_from(change_time(file)?.checked_sub(TICKS_BEFORE_1970)?).ok()?;
    Some(FileIdentity {
        file: format!("{}-{}", place.volume_serial_number(), place.file_index()),
        stamp: format!("{}-{}-{ticks}", meta.len(), meta.last_write_time()),
        changed: UNIX_EPOCH + Duration::from_nanos(ticks.checked_mul(100)?),
    })
}

#[allow(unsafe_code)]
fn change_time(file: &File) -> Option<i64> {
    let mut info = FILE_BASIC_INFO::default();
    let size = size_of_val(&info) as u32;
    // SAFETY: `info` has the type and the size that this class asks for. The standard library does not offer the field.
    let status =
        unsafe { GetFileInformationByHandleEx(file.as_raw_handle(), FileBasicInfo, (&raw mut info).cast(), size) };
    (status != 0).then_some(info.ChangeTime)
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    // The system does not follow a link whose target has forward slashes.
    let target: PathBuf = target.components().collect();
    let made = if link.with_file_name(&target).is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    };
    let advice = "a symbolic link cannot be made, which on Windows takes Developer Mode";
    match made {
        Ok(()) if link.is_symlink() => Ok(()),
        // Wine reports success, and makes nothing.
        Ok(()) => Err(io::Error::other(advice)),
        Err(cause) => Err(io::Error::other(format!("{advice}: {cause}"))),
    }
}

/// A junction needs no privilege, but cannot lead to another machine.
pub fn link_to_dir(target: &Path, link: &Path) -> io::Result<()> {
    symlink(target, link).or_else(|refusal| {
        if junction::create(target, link).is_ok() && link.is_symlink() && link.is_dir() {
            return Ok(());
        }
        let _ = fs::remove_dir(link);
        Err(refusal)
    })
}

pub fn remove_symlink(link: &Path) -> io::Result<()> {
    fs::remove_dir(link).or_else(|_| fs::remove_file(link))
}

/// A handle whose lock stands for the whole directory.
pub fn lockable(dir: &Path) -> io::Result<File> {
    File::create(dir.join(".lock"))
}

/// Files inherit their directory's access list, and the name decides what is executable.
pub fn set_mode(_path: &Path, _mode: u32) -> io::Result<()> {
    Ok(())
}

pub fn is_executable(_path: &Path) -> bool {
    true
}

pub fn browser(env: &Env) -> Command {
    let mut command = env.command("rundll32");
    command.arg("url.dll,FileProtocolHandler");
    command
}
