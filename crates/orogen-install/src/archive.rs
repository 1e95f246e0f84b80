//! Unpacks archives, none of which can reach outside the directory it is given.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Component, Path, PathBuf};

use crate::error::{Error, IoContext, Result};
use crate::{hash, sys};

const MAX_BYTES: u64 = 16 << 30;
const MAX_ENTRIES: usize = 500_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Zip,
    Tar,
    TarGz,
    TarBz2,
    TarXz,
}

const EXTENSIONS: [(&str, Format); 9] = [
    ("zip", Format::Zip),
    ("tar", Format::Tar),
    ("tar.gz", Format::TarGz),
    ("tgz", Format::TarGz),
    ("tar.bz2", Format::TarBz2),
    ("tar.tbz2", Format::TarBz2),
    ("tbz2", Format::TarBz2),
    ("tar.xz", Format::TarXz),
    ("txz", Format::TarXz),
];

impl Format {
    /// The format that a file name's extension stands for.
    pub fn of(name: &str) -> Option<Format> {
        let has = |extension: &str| name.strip_suffix(extension).is_some_and(|stem| stem.ends_with('.'));
        EXTENSIONS.iter().find(|(extension, _)| has(extension)).map(|(_, format)| *format)
    }
}

/// Unpacks into `root`, which must not exist yet.
pub fn unpack(mut file: &File, format: Format, root: &Path) -> Result<()> {
    fs::create_dir(root).doing("create", root)?;
    let mut tree = Tree { root, bytes: 0, entries: 0, links: Vec::new() };
    let mut unpack = || {
        file.rewind()?;
        let reader = BufReader::new(file);
        match format {
            Format::Zip => tree.add_zip(reader),
            Format::Tar => tree.add_tar(reader),
            Format::TarGz => tree.add_tar(flate2::bufread::MultiGzDecoder::new(reader)),
            Format::TarBz2 => tree.add_tar(bzip2::bufread::MultiBzDecoder::new(reader)),
            Format::TarXz => tree.add_tar(lzma_rust2::XzReader::new(reader, true)),
        }?;
        tree.create_links()
    };
    unpack().map_err(unreadable)
}

/// The two `h1:` hashes of a zip archive. They differ if it has entries for directories, or names such as `./a`.
pub struct ZipHashes {
    /// Of its entries as they are listed, a directory counting as an empty file. The peers check an archive by this.
    pub packed: String,
    /// Of the directory that it unpacks to.
    pub unpacked: String,
}

pub fn zip_hashes(file: &File) -> Result<ZipHashes> {
    let hashes = || {
        let mut archive = zip::ZipArchive::new(BufReader::new(file))?;
        let (mut packed, mut unpacked) = (Vec::new(), Vec::new());
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            let (name, digest) = (entry.name()?.into_owned(), hash::digest_stream(&mut entry, |_| Ok(()))?);
            if !entry.is_dir() {
                unpacked.push((unpacked_name(&name), digest.clone()));
            }
            packed.push((name, digest));
        }
        Ok(ZipHashes { packed: hash::h1(packed), unpacked: hash::h1(unpacked) })
    };
    hashes().map_err(unreadable)
}

/// Whether the two [`ZipHashes`] differ, which the names alone tell.
pub fn has_two_hashes(file: &File) -> Result<bool> {
    let differs = || {
        let mut archive = zip::ZipArchive::new(BufReader::new(file))?;
        for index in 0..archive.len() {
            let name = archive.by_index_raw(index)?.name()?.into_owned();
            if unpacked_name(&name) != name {
                return Ok(true);
            }
        }
        Ok(false)
    };
    differs().map_err(unreadable)
}

fn unpacked_name(name: &str) -> String {
    Vec::from_iter(name.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."))).join("/")
}

fn unreadable(error: io::Error) -> Error {
    Error::Unavailable(format!("the archive cannot be unpacked: {error}"))
}

/// Joins a name chosen by someone else to `root`, unless it leads elsewhere.
pub fn contained(root: &Path, name: &Path) -> io::Result<PathBuf> {
    let stays = name.components().all(|part| match part {
        Component::Normal(part) => !orogen_host::is_misread(part),
        other => other == Component::CurDir,
    });
    if stays { Ok(root.join(name)) } else { Err(outside(name)) }
}

fn outside(name: &Path) -> io::Error {
    io::Error::other(format!("its entry {name:?} leads outside the package"))
}

struct Tree<'a> {
    root: &'a Path,
    bytes: u64,
    entries: usize,
    /// Made after every file and directory, so that nothing is ever written through one.
    links: Vec<(PathBuf, PathBuf)>,
}

impl Tree<'_> {
    fn add_zip(&mut self, reader: impl Read + Seek) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(reader)?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            let path = self.place(Path::new(&entry.name()?.replace('\\', "/")))?;
            if entry.is_dir() {
                fs::create_dir_all(path)?;
            } else if entry.is_symlink() {
                self.links.push((path, io::read_to_string(entry.take(4096))?.into()));
            } else {
                let mode = entry.unix_mode().unwrap_or_default();
                self.add_file(&path, mode, &mut entry)?;
            }
        }
        Ok(())
    }

    fn add_tar(&mut self, reader: impl Read) -> io::Result<()> {
        for entry in tar::Archive::new(reader).entries()? {
            let mut entry = entry?;
            let path = self.place(&entry.path()?)?;
            let target = entry.link_name()?.unwrap_or_default().into_owned();
            let mode = entry.header().mode().unwrap_or_default();
            match entry.header().entry_type() {
                tar::EntryType::Directory => fs::create_dir_all(path)?,
                tar::EntryType::Symlink => self.links.push((path, target)),
                tar::EntryType::Link => self.add_file(&path, mode, &mut File::open(contained(self.root, &target)?)?)?,
                tar::EntryType::Regular | tar::EntryType::Continuous | tar::EntryType::GNUSparse => {
                    self.add_file(&path, mode, &mut entry)?
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The path for an entry, with the directories above it created.
    fn place(&mut self, name: &Path) -> io::Result<PathBuf> {
        self.entries += 1;
        if self.entries > MAX_ENTRIES {
            return Err(io::Error::other(format!("it has more than {MAX_ENTRIES} entries")));
        }
        let path = contained(self.root, name)?;
        fs::create_dir_all(path.parent().unwrap_or(self.root))?;
        Ok(path)
    }

    fn add_file(&mut self, path: &Path, mode: u32, contents: &mut dyn Read) -> io::Result<()> {
        let mut file = BufWriter::with_capacity(256 << 10, File::create(path)?);
        self.bytes += io::copy(&mut contents.take(MAX_BYTES + 1 - self.bytes), &mut file)?;
        if self.bytes > MAX_BYTES {
            return Err(io::Error::other(format!("it holds more than {} GiB", MAX_BYTES >> 30)));
        }
        file.flush()?;
        sys::set_mode(path, if mode & 0o111 == 0 { 0o644 } else { 0o755 })
    }

    fn create_links(&self) -> io::Result<()> {
        let real_root = fs::canonicalize(self.root)?;
        self.links.iter().try_for_each(|(link, target)| sys::symlink(target, link))?;
        for (link, _) in &self.links {
            match fs::canonicalize(link) {
                Ok(real) if real.starts_with(&real_root) => {}
                Ok(_) => return Err(outside(link.strip_prefix(self.root).unwrap_or(link))),
                // A link to nothing could lead somewhere once the directory has been moved into place.
                Err(_) => sys::remove_symlink(link)?,
            }
        }
        Ok(())
    }
}
