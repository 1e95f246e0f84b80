//! Keeps the world's objects in files, so that they outlive the process.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::{env, fs};

use orogen_fake::World;
use orogen_value::{Type, Value, json};

use crate::Result;

pub struct Store {
    dir: PathBuf,
    pub world: World,
    /// The objects as they are on disk.
    saved: Mutex<BTreeMap<String, Value>>,
}

impl Store {
    pub fn load() -> Result<Self> {
        let dir = PathBuf::from(env::var_os("FAKE_WORLD").unwrap_or("fake-world".into()));
        let world = World::new();
        for entry in fs::read_dir(&dir).into_iter().flatten() {
            let entry = entry?;
            if let Some(id) = entry.file_name().to_str().and_then(|name| name.strip_suffix(".json")) {
                world.put(id, json::decode(&fs::read_to_string(entry.path())?, &Type::Dynamic)?);
            }
        }
        Ok(Self { dir, saved: Mutex::new(world.objects()), world })
    }

    /// Writes what has changed since the last time.
    pub fn save(&self) -> Result<()> {
        let mut saved = self.saved.lock().map_err(|error| error.to_string())?;
        let objects = self.world.objects();
        let path = |id: &str| self.dir.join(format!("{id}.json"));
        fs::create_dir_all(&self.dir)?;
        for (id, object) in objects.iter().filter(|(id, object)| saved.get(*id) != Some(object)) {
            let file = tempfile::NamedTempFile::new_in(&self.dir)?;
            fs::write(&file, json::encode(object, &Type::Dynamic)?)?;
            file.persist(path(id))?;
        }
        saved.keys().filter(|id| !objects.contains_key(*id)).try_for_each(|id| fs::remove_file(path(id)))?;
        *saved = objects;
        Ok(())
    }
}
