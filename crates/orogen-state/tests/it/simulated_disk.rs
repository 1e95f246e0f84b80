//! A file system in memory that knows what is durable, and fails when told to.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use orogen_state::disk::{Disk, DiskFile};
use orogen_state::{Backup, LocalStore, Options, Result, Session};

use crate::simulated_clock::{Clock, SimulatedRuntime};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// One operation fails.
    Once,
    /// One operation fails, and so does every later one that needs space.
    DiskFull,
    /// The process or the machine dies: nothing after it has any effect.
    Death,
}

/// What a restart finds of the things that were not synced.
#[derive(Clone, Copy, Debug)]
pub struct Survives {
    pub names: bool,
    pub data: Data,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Data {
    All,
    Half,
    None,
}

#[derive(Clone, Default)]
struct Content {
    visible: Vec<u8>,
    durable: Vec<u8>,
}

/// `None` is a directory, and a number is a file's content.
type Names = BTreeMap<PathBuf, Option<usize>>;

#[derive(Clone, Default)]
struct Volume {
    contents: Vec<Content>,
    names: Names,
    durable_names: Names,
    operations: usize,
    fault: Option<(usize, Fault)>,
    mount_point: Option<PathBuf>,
}

#[derive(Clone, Default)]
pub struct SimulatedDisk(Arc<Mutex<Volume>>);

impl SimulatedDisk {
    /// Fails the operation with this number, counting from now.
    pub fn inject(&self, at: usize, fault: Fault) {
        let mut volume = self.volume();
        (volume.operations, volume.fault) = (0, Some((at, fault)));
    }

    /// No file can be renamed onto `path` until the next restart.
    pub fn mount(&self, path: &str) {
        self.volume().mount_point = Some(path.into());
    }

    pub fn heal(&self) {
        self.volume().fault = None;
    }

    pub fn kill(&self) {
        let mut volume = self.volume();
        (volume.operations, volume.fault) = (1, Some((0, Fault::Death)));
    }

    /// A request over the network is a point at which the process can die, too.
    pub fn survives_a_request(&self) -> bool {
        let may_die = matches!(self.volume().fault, Some((_, Fault::Death)));
        !may_die || self.operate(false).is_ok()
    }

    /// Deletes files and directories for good, as a user would.
    pub fn remove_where(&self, is_doomed: impl Fn(&str) -> bool) {
        let volume = &mut *self.volume();
        for names in [&mut volume.names, &mut volume.durable_names] {
            names.retain(|path, _| !is_doomed(path.to_str().unwrap()));
        }
    }

    pub fn has_failed(&self) -> bool {
        let volume = self.volume();
        volume.fault.is_some_and(|(at, _)| volume.operations > at)
    }

    pub fn is_dead(&self) -> bool {
        self.has_failed() && matches!(self.volume().fault, Some((_, Fault::Death)))
    }

    /// A healthy disk with what is left after a restart.
    pub fn restarted(&self, survives: Survives) -> Self {
        let volume = self.volume();
        let settle = |content: &Content| {
            let mut bytes = content.durable.clone();
            match survives.data {
                Data::All => bytes.clone_from(&content.visible),
                Data::Half => overwrite(
                    &mut bytes,
                    0,
                    &content.visible
                        [..content.visible.len().midpoint(content.durable.len().min(content.visible.len()))],
                ),
                Data::None => {}
            }
            Content { visible: bytes.clone(), durable: bytes }
        };
        let kept = if survives.names { &volume.names } else { &volume.durable_names };
        let names: Names = kept.clone().into_iter().filter(|(path, _)| has_parent(kept, path)).collect();
        let contents = volume.contents.iter().map(settle).collect();
        Self(Arc::new(Mutex::new(Volume { contents, durable_names: names.clone(), names, ..Volume::default() })))
    }

    /// Every file with its content.
    pub fn files(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let volume = self.volume();
        volume
            .names
            .iter()
            .filter_map(|(path, file)| Some((path.clone(), volume.contents[(*file)?].visible.clone())))
            .collect()
    }

    pub fn journals(&self) -> Vec<(PathBuf, Vec<u8>)> {
        self.files()
            .into_iter()
            .filter(|(path, _)| path.extension().is_some_and(|extension| extension == "journal"))
            .collect()
    }

    pub fn put(&self, path: impl AsRef<Path>, bytes: &[u8]) {
        <dyn Disk>::write_atomically(self, path.as_ref(), bytes).unwrap();
    }

    fn volume(&self) -> MutexGuard<'_, Volume> {
        self.0.lock().unwrap()
    }

    fn operate(&self, needs_space: bool) -> io::Result<MutexGuard<'_, Volume>> {
        let mut volume = self.volume();
        let number = volume.operations;
        volume.operations += 1;
        let fails = match volume.fault {
            Some((at, Fault::DiskFull)) if number > at => needs_space,
            Some((at, Fault::Death)) => number >= at,
            Some((at, _)) => number == at,
            None => false,
        };
        if fails { Err(ErrorKind::StorageFull.into()) } else { Ok(volume) }
    }

    fn is_at_fault(&self) -> bool {
        let volume = self.volume();
        volume.fault.is_some_and(|(at, _)| volume.operations == at)
    }

    fn handle(&self, file: usize) -> Box<dyn DiskFile> {
        Box::new(Handle { disk: self.clone(), file })
    }
}

fn has_parent(names: &Names, path: &Path) -> bool {
    path.ancestors().skip(1).all(|dir| dir == Path::new("/") || names.contains_key(dir))
}

fn overwrite(bytes: &mut Vec<u8>, offset: usize, new: &[u8]) {
    bytes.resize(bytes.len().max(offset + new.len()), 0);
    bytes[offset..offset + new.len()].copy_from_slice(new);
}

impl Volume {
    fn file(&self, path: &Path) -> io::Result<usize> {
        self.names.get(path).copied().flatten().ok_or(ErrorKind::NotFound.into())
    }

    fn add(&mut self, path: &Path, entry: Option<usize>) -> io::Result<()> {
        if self.names.contains_key(path) || path == Path::new("/") {
            return Err(ErrorKind::AlreadyExists.into());
        }
        if !has_parent(&self.names, path) {
            return Err(ErrorKind::NotFound.into());
        }
        self.names.insert(path.to_owned(), entry);
        Ok(())
    }
}

impl Disk for SimulatedDisk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.open(path)?.read_all()
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        let path = &*self.absolute(path);
        let mut volume = self.operate(true)?;
        let file = volume.contents.len();
        volume.add(path, Some(file))?;
        volume.contents.push(Content::default());
        Ok(self.handle(file))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        let path = &*self.absolute(path);
        self.volume().file(path).map(|file| self.handle(file))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let from = &*self.absolute(from);
        let to = &*self.absolute(to);
        let mut volume = self.operate(false)?;
        if volume.mount_point.as_deref() == Some(to) {
            return Err(ErrorKind::ResourceBusy.into());
        }
        let file = volume.file(from)?;
        volume.names.remove(from);
        volume.names.insert(to.to_owned(), Some(file));
        Ok(())
    }

    fn link(&self, existing: &Path, new: &Path) -> io::Result<()> {
        let existing = &*self.absolute(existing);
        let new = &*self.absolute(new);
        let mut volume = self.operate(false)?;
        let file = volume.file(existing)?;
        volume.add(new, Some(file))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let path = &*self.absolute(path);
        self.operate(false)?.names.remove(path).map(drop).ok_or(ErrorKind::NotFound.into())
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        let dir = &*self.absolute(dir);
        let volume = self.volume();
        let inside = volume.names.keys().filter(|path| path.parent() == Some(dir));
        Ok(inside.map(|path| path.file_name().unwrap().to_str().unwrap().to_owned()).collect())
    }

    fn create_dir(&self, dir: &Path, _private: bool) -> io::Result<()> {
        let dir = &*self.absolute(dir);
        self.operate(false)?.add(dir, None)
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        let dir = &*self.absolute(dir);
        let volume = &mut *self.operate(false)?;
        volume.durable_names.retain(|path, _| path.parent() != Some(dir));
        volume.durable_names.extend(volume.names.clone().into_iter().filter(|(path, _)| path.parent() == Some(dir)));
        Ok(())
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        Path::new("/project").join(path)
    }
}

struct Handle {
    disk: SimulatedDisk,
    file: usize,
}

impl DiskFile for Handle {
    fn read_all(&mut self) -> io::Result<Vec<u8>> {
        Ok(self.disk.volume().contents[self.file].visible.clone())
    }

    /// The write that fails first is torn.
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        if self.disk.is_at_fault() {
            overwrite(&mut self.disk.volume().contents[self.file].visible, offset as usize, &bytes[..bytes.len() / 2]);
        }
        overwrite(&mut self.disk.operate(true)?.contents[self.file].visible, offset as usize, bytes);
        Ok(())
    }

    fn truncate(&mut self, length: u64) -> io::Result<()> {
        self.disk.operate(false)?.contents[self.file].visible.resize(length as usize, 0);
        Ok(())
    }

    /// A sync that fails drops the unsynced data, as Linux may.
    fn sync(&mut self) -> io::Result<()> {
        let outcome = self.disk.operate(false).map(drop);
        let is_dead = self.disk.is_dead();
        let content = &mut self.disk.volume().contents[self.file];
        match outcome {
            Ok(()) => content.durable.clone_from(&content.visible),
            Err(_) if !is_dead => content.visible.clone_from(&content.durable),
            Err(_) => {}
        }
        outcome
    }

    fn try_lock(&mut self) -> io::Result<bool> {
        Ok(true)
    }

    fn is_at(&self, path: &Path) -> bool {
        self.disk.volume().file(&self.disk.absolute(path)).is_ok_and(|file| file == self.file)
    }
}

/// What a kill leaves: everything that was written.
pub const KILL: Survives = Survives { names: true, data: Data::All };

pub const STATE: &str = "/project/terraform.tfstate";

impl SimulatedDisk {
    pub fn options(&self) -> Options {
        Options {
            disk: Arc::new(self.clone()),
            rescue_dirs: vec!["/project".into()],
            data_dir: "/data".into(),
            runtime: SimulatedRuntime::immediate(&Clock::default()),
            ..Options::new(&crate::support::env_in(std::path::absolute(env!("CARGO_TARGET_TMPDIR")).unwrap()))
        }
    }

    /// Locks and reads the state at [`STATE`].
    pub fn session_with(&self, options: Options) -> Result<Session> {
        let path = Path::new(STATE);
        let store = LocalStore::on(Arc::new(self.clone()), path, path, &Backup::Default);
        Session::open(Box::new(store), options, Some(&crate::support::lock()))
    }

    pub fn session(&self) -> Session {
        self.session_with(self.options()).unwrap()
    }
}
