//! A local state with a relative path lies in the unit's working directory, which is in a cache folder.
//! This sees to it that an empty place there never passes for an empty state.

use std::path::{Path, PathBuf};

use orogen_host::real_path;
use orogen_syntax::Diagnostic;
use orogen_terragrunt::{CACHE_DIR, Staged, relative, working_dirs_below};
use serde::Deserialize;

use crate::backend::{Settings, local_state_path, recorded_settings};
use crate::error::{Fallible, OrError, error};
use crate::root::Root;

/// An encrypted state has these too.
#[derive(Deserialize)]
struct Stamp {
    lineage: String,
    serial: u64,
}

/// Whether a state was copied.
pub fn place(root: &Root, staged: &Staged) -> Fallible<bool> {
    // Whatever needs the state fails for the same cause.
    let Ok(settings) = root.intended_backend_settings() else { return Ok(false) };
    let env = root.env();
    let path = match local_state_path(env, &settings, root.workspace()) {
        Some(path) => path,
        // The first `init` offers to move a local state to the backend.
        None if recorded_settings(env)?.is_none() => {
            let path = local_state_path(env, &Settings::implicit()?, root.workspace());
            return path.map_or(Ok(false), |path| take_copy(root, staged, &staged.layout.work_dir.join(path)));
        }
        None => return Ok(false),
    };
    let state = staged.layout.work_dir.join(&path);
    if !real_path(&state).starts_with(real_path(&staged.layout.cache_dir)) {
        return Ok(false);
    }
    if !is_stored(&state) {
        refuse_stranded(staged, Path::new(&relative(&staged.layout.work_dir, &state)))?;
    }
    take_copy(root, staged, &state)
}

fn is_stored(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.len() > 0)
}

/// Terragrunt copies a state from the unit or its source over that in the cache. Here the newer one wins.
fn take_copy(root: &Root, staged: &Staged, state: &Path) -> Fallible<bool> {
    let Some(original) = staged.states.get(state).filter(|original| is_stored(original)) else { return Ok(false) };
    let shown = |path: &Path| relative(&staged.layout.unit_dir, path);
    let bytes = std::fs::read(original).or_error(format!("Cannot read {}", shown(original)))?;
    if is_stored(state) {
        let cached = std::fs::read(state).or_error(format!("Cannot read {}", shown(state)))?;
        if cached == bytes {
            return Ok(false);
        }
        let both = format!("The unit has one at {}, and one at {}.", shown(original), shown(state));
        let advice = "Keep one, and give it an absolute path in a remote_state block.";
        match (serde_json::from_slice::<Stamp>(&bytes), serde_json::from_slice::<Stamp>(&cached)) {
            (Ok(outer), Ok(inner)) if outer.lineage == inner.lineage && outer.serial > inner.serial => {}
            (Ok(outer), Ok(inner)) if outer.lineage == inner.lineage => {
                let detail =
                    format!("{both} The second is newer and is used, but Terragrunt would overwrite it. {advice}");
                root.frontend.warn(Diagnostic::warning("The unit has two states", detail));
                return Ok(false);
            }
            _ => {
                return Err(error(
                    "The unit has two states",
                    format!("{both} Neither follows from the other. {advice}"),
                ));
            }
        }
    }
    let written = orogen_host::create_private(state).and_then(|mut file| std::io::Write::write_all(&mut file, &bytes));
    written.or_error(format!("Cannot write {}", shown(state)))?;
    Ok(true)
}

/// The working directory is another after the unit has moved, or its source has.
fn refuse_stranded(staged: &Staged, inside: &Path) -> Fallible<()> {
    let layout = &staged.layout;
    let state = layout.work_dir.join(inside);
    let original = staged.states.get(&state).and_then(|original| std::fs::read(original).ok());
    let is_other = |path: &PathBuf| is_stored(path) && std::fs::read(path).ok() != original;
    let dirs = working_dirs_below(&layout.unit_dir.join(CACHE_DIR)).chain(working_dirs_below(&layout.cache_dir));
    let Some(stranded) = dirs.map(|dir| dir.join(inside)).find(is_other) else { return Ok(()) };
    let detail = format!(
        "The unit's directory or its source has changed, and with that the place in the cache where its state is \
         looked for. There is none there, so a plan would create everything again. Move the state, or delete it if \
         it is of no use:\n\n  from {}\n  to   {}",
        relative(&layout.unit_dir, &stranded),
        relative(&layout.unit_dir, &state),
    );
    Err(error("The unit's state is in another cache folder", detail))
}
