//! A release's archive: one folder, with the binary and the licence.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;

use super::VERSION;
use crate::cargo::workspace_root;

struct Entry {
    name: String,
    mode: u32,
    bytes: Vec<u8>,
}

/// Writes the archive into `out`. It holds no owner or time, so one binary always gives the same bytes.
pub fn pack(binary: &Path, target: &str, out: &Path) -> io::Result<PathBuf> {
    let folder = format!("orogen-{VERSION}-{target}");
    let entry = |path: &Path, mode| -> io::Result<Entry> {
        let name = format!("{folder}/{}", path.file_name().unwrap_or_default().display());
        Ok(Entry { name, mode, bytes: fs::read(path)? })
    };
    let entries = [entry(binary, 0o755)?, entry(&workspace_root().join("LICENSE"), 0o644)?];
    let is_windows = target.contains("-windows-");
    let path = out.join(format!("{folder}.{}", if is_windows { "zip" } else { "tar.gz" }));
    let write = if is_windows { write_zip } else { write_tar };
    write(File::create(&path)?, &entries)?;
    Ok(path)
}

fn write_tar(file: File, entries: &[Entry]) -> io::Result<()> {
    // GNU tar warns about a time of zero.
    const YEAR_2000: u64 = 946_684_800;
    let mut archive = tar::Builder::new(GzEncoder::new(file, Compression::default()));
    for entry in entries {
        let mut header = tar::Header::new_ustar();
        header.set_size(entry.bytes.len() as u64);
        header.set_mode(entry.mode);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(YEAR_2000);
        archive.append_data(&mut header, &entry.name, entry.bytes.as_slice())?;
    }
    archive.into_inner()?.finish().map(drop)
}

fn write_zip(file: File, entries: &[Entry]) -> io::Result<()> {
    let mut archive = zip::ZipWriter::new(file);
    for entry in entries {
        archive.start_file(&entry.name, zip::write::SimpleFileOptions::default().unix_permissions(entry.mode))?;
        archive.write_all(&entry.bytes)?;
    }
    archive.finish()?;
    Ok(())
}
