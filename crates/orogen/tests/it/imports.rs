//! The modules of the command line and of the library import each other in one direction only.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Each top-level module of a crate, and the others that it names with `crate::`.
fn imports(source: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let mut imports = BTreeMap::<String, BTreeSet<String>>::new();
    for entry in walkdir::WalkDir::new(source).into_iter().map(Result::unwrap).filter(|entry| entry.path().is_file()) {
        let top = entry.path().strip_prefix(source).unwrap().iter().next().unwrap();
        let module = Path::new(top).file_stem().unwrap().to_str().unwrap().to_owned();
        let text = std::fs::read_to_string(entry.path()).unwrap();
        let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        for rest in code.split("crate::").skip(1) {
            let names = match rest.strip_prefix('{') {
                Some(group) => group.split(';').next().unwrap().split(',').collect(),
                None => vec![rest],
            };
            for name in names {
                let name: String = name.trim().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
                if name != module {
                    imports.entry(module.clone()).or_default().insert(name);
                }
            }
        }
    }
    imports
}

#[test]
fn there_is_no_import_circle() {
    for name in ["orogen", "orogen-project"] {
        let mut left = imports(&Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name).join("src"));
        assert!(left.len() > 5, "{name} has only {left:?}");
        // A module that imports none of those left is in no circle.
        while let Some((leaf, _)) = left.iter().find(|(_, names)| !names.iter().any(|name| left.contains_key(name))) {
            left.remove(&leaf.clone());
        }
        assert!(left.is_empty(), "a circle in {name} is among {left:#?}");
    }
}
