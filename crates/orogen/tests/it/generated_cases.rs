//! A few seeds of `cargo xtask generate`, played beside OpenTofu.

use std::path::Path;

use orogen_testkit::{generate, require_tool};

use crate::OROGEN;

const SEEDS: [u64; 5] = [10, 11, 12, 15, 30];

#[test]
fn drawn_cases_agree_with_opentofu_to_their_end() {
    if require_tool("tofu").is_none() {
        return;
    }
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("generated");
    for seed in SEEDS {
        match generate::play(seed, Path::new(OROGEN), &folder) {
            Ok(known_difference) => assert_eq!(known_difference, None, "seed {seed} ended early"),
            Err(failure) => panic!("{}: {failure}", generate::case_path(&folder, seed).display()),
        }
    }
}
