//! Fetches providers' packages without installing them: for their checksums, or for a mirror.

use std::path::Path;

use orogen_addr::ProviderSource;
use orogen_install::{Catalog, Location, LockFile, Platform, Reporter, Requirements};

use super::providers::write_lock_file;
use crate::error::{Fallible, OrError, error};
use crate::root::Root;
use crate::suite::Suite;

impl Suite {
    /// The requirements for the providers in `names`, or for all if there are none.
    pub fn requirements_named(&self, names: &[String]) -> Fallible<Requirements> {
        let all = self.provider_requirements();
        if names.is_empty() {
            return Ok(all);
        }
        let mut named = Requirements::new();
        for name in names {
            let source = ProviderSource::parse(name, self.config.dialect).or_error("Invalid provider argument")?;
            let Some(constraints) = all.get(&source) else {
                let detail = format!("The configuration does not require {source}.");
                return Err(error("Invalid provider argument", detail));
            };
            named.insert(source, constraints.clone());
        }
        Ok(named)
    }
}

impl Root {
    /// Records the checksums that `location` gives for each platform, and says whether the lock file changed.
    pub fn lock_providers(
        &self,
        requirements: &Requirements,
        platforms: &[Platform],
        location: Location,
        reporter: &dyn Reporter,
    ) -> Fallible<bool> {
        let network = self.network(reporter)?;
        let (catalog, previous) = (Catalog::of(&network, [location]), self.lock_file()?);
        let lock =
            self.frontend.accept(orogen_install::lock_providers(&catalog, requirements, &previous, platforms))?;
        if lock == previous {
            return Ok(false);
        }
        write_lock_file(self, &lock)?;
        self.hand_back_lock_file()?;
        Ok(true)
    }

    /// Copies providers from their registries into `dir`: the locked versions, or else the `newest` allowed.
    pub fn mirror_providers(
        &self,
        requirements: &Requirements,
        platforms: &[Platform],
        dir: &Path,
        newest: bool,
        reporter: &dyn Reporter,
    ) -> Fallible<()> {
        let lock = if newest { LockFile::default() } else { self.lock_file()? };
        let network = self.network(reporter)?;
        let catalog = Catalog::of(&network, [Location::Direct]);
        self.frontend.check(orogen_install::mirror_providers(&catalog, requirements, &lock, platforms, dir))
    }
}
