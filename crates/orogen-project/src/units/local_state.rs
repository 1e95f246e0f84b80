//! A local state with a relative path lies in the unit's working directory, which is in a cache folder.
//! This sees to it that an empty place there never passes for an empty state.

use std::io::Write;
use std::path::{Path, PathBuf};

use orogen_host::real_path;
use orogen_syntax::Diagnostic;
use orogen_terragrunt::{CACHE_DIR, Staged, relative, working_dirs_below};
use serde::Deserialize;
use serde_json::from_slice;
use walkdir::WalkDir;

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
    let own = local_state_path(env, &settings, root.workspace());
    let path = match &own {
        Some(path) => Some(path.clone()),
        // The first `init` offers to move a local state to the backend.
        None if recorded_settings(env)?.is_none() => local_state_path(env, &Settings::implicit()?, root.workspace()),
        None => None,
    };
    let Some(state) = path.map(|path| staged.layout.work_dir.join(path)) else { return Ok(false) };
    if !is_stored(&state) {
        refuse_stranded(staged, &state)?;
    }
    let is_copied = take_copy(root, staged, &state)?;
    if own.is_some() && !is_stored(&state) {
        refuse_shared_cache(staged, &state)?;
    }
    Ok(is_copied)
}

/// In a `download_dir` of many units, nothing tells another unit's folder from one that this unit had before it moved.
fn refuse_shared_cache(Staged { layout, .. }: &Staged, state: &Path) -> Fallible<()> {
    let is_cached = real_path(state).starts_with(real_path(&layout.cache_dir));
    let Some(shared) = layout.cache_dir.parent().filter(|dir| is_cached && !dir.starts_with(&layout.unit_dir)) else {
        return Ok(());
    };
    let others = working_dirs_below(shared).filter(|dir| !dir.starts_with(&layout.cache_dir));
    let is_full = |path: &PathBuf| std::fs::read(path).is_ok_and(|bytes| holds_objects(&bytes));
    let Some(found) = others.filter_map(|dir| records_in(&dir, &layout.work_dir).find(is_full)).next() else {
        return Ok(());
    };
    let detail = format!(
        "The unit has no state at {}, and its download directory holds others, such as {}. If the unit has moved, one \
         of them is its own: move that there. If it is new, give its state an absolute path in a remote_state block.",
        state.display(),
        found.display(),
    );
    Err(error("The unit's state may be in another cache folder", detail))
}

/// Terragrunt may copy the state beside the unit's file over that in the cache, so it has to be the newest.
pub fn hand_back(staged: &Staged) -> Fallible<()> {
    let is_own = |original: &Path| original.starts_with(&staged.layout.unit_dir) && is_state(original);
    for (copy, original) in staged.states.iter().filter(|(_, original)| is_own(original)) {
        let (Ok(bytes), Ok(old)) = (std::fs::read(copy), std::fs::read(original)) else { continue };
        let (Ok(inner), Ok(outer)) = (from_slice::<Stamp>(&bytes), from_slice::<Stamp>(&old)) else { continue };
        if inner.lineage == outer.lineage && inner.serial > outer.serial {
            let replaced = orogen_host::replace_file(original, |file| {
                file.write_all(&bytes)?;
                file.as_file().set_permissions(original.metadata()?.permissions())?;
                file.as_file().sync_all()
            });
            let name = relative(&staged.layout.unit_dir, original);
            replaced.or_error(format!("The state is saved in the cache, but cannot be copied to {name}"))?;
        }
    }
    Ok(())
}

fn is_state(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "tfstate")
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
        match (from_slice::<Stamp>(&bytes), from_slice::<Stamp>(&cached)) {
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
    let written = orogen_host::create_private(state).and_then(|mut file| file.write_all(&bytes));
    written.or_error(format!("Cannot write {}", shown(state)))?;
    Ok(true)
}

/// The working directory is another after the unit has moved, or its source has. The state's name, its workspace and
/// its backend may have changed along with it, so any state that is left behind counts.
fn refuse_stranded(staged: &Staged, state: &Path) -> Fallible<()> {
    let layout = &staged.layout;
    let originals: Vec<_> = staged.states.values().flat_map(std::fs::read).collect();
    let is_unique = |path: &PathBuf| std::fs::read(path).is_ok_and(|it| holds_objects(&it) && !originals.contains(&it));
    let dirs = working_dirs_below(&layout.unit_dir.join(CACHE_DIR)).chain(working_dirs_below(&layout.cache_dir));
    for dir in dirs.filter(|dir| *dir != layout.work_dir) {
        let same_name = dir.join(relative(&layout.work_dir, state));
        let Some(stranded) = records_in(&dir, &layout.work_dir).chain([same_name]).find(is_unique) else { continue };
        let inside = stranded.strip_prefix(&dir).unwrap_or(&stranded);
        let (from, to) = match inside.iter().next() {
            Some(first) if first == ".orogen" || first == "terraform.tfstate.d" => {
                (dir.join(first), layout.work_dir.join(first))
            }
            _ => (stranded, state.to_owned()),
        };
        let detail = format!(
            "The unit's directory or its source has changed, and with that the place in the cache where its state is \
             looked for. There is none there, so a plan would create everything again. Move the state, or delete it if \
             it is of no use:\n\n  from {}\n  to   {}",
            relative(&layout.unit_dir, &from),
            relative(&layout.unit_dir, &to),
        );
        return Err(error("The unit's state is in another cache folder", detail));
    }
    Ok(())
}

/// The states in a working directory, and then the journals of runs that did not end.
fn records_in(dir: &Path, current: &Path) -> impl Iterator<Item = PathBuf> {
    let is_searched = |entry: &walkdir::DirEntry| entry.file_name() != ".terraform" && entry.path() != current;
    let paths = WalkDir::new(dir).sort_by_file_name().into_iter().filter_entry(is_searched).flatten();
    let (states, others): (Vec<_>, Vec<_>) = paths.map(walkdir::DirEntry::into_path).partition(|path| is_state(path));
    let is_journal = |path: &PathBuf| {
        path.extension().is_some_and(|extension| extension == "journal") && path.iter().any(|part| part == ".orogen")
    };
    states.into_iter().chain(others.into_iter().filter(is_journal))
}

/// What cannot be read, such as an encrypted state, may.
fn holds_objects(bytes: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Plain {
        resources: Vec<serde::de::IgnoredAny>,
    }
    !bytes.is_empty() && !from_slice::<Plain>(bytes).is_ok_and(|state| state.resources.is_empty())
}
