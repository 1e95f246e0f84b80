use std::collections::BTreeSet;

use orogen_host::Files;

use crate::Scratch;

#[test]
fn clones_share_a_record_of_what_was_asked_for() {
    let scratch = Scratch::new();
    scratch.write("main.tf", "text");
    scratch.write("dir/unread", "");
    let files = Files::new(&scratch.env(&[]));
    assert_eq!(files.read("main.tf").unwrap(), b"text");
    assert_eq!(files.clone().list("dir").unwrap().count(), 1);
    assert!(files.open("absent").is_err());
    assert!(files.metadata("missing").is_err());
    assert_eq!(files.paths_read(), ["main.tf", "dir", "absent", "missing"].map(|name| scratch.dir.join(name)).into());
    assert!(Files::new(files.env()).paths_read().is_empty());
}

#[test]
fn a_walk_gives_files_down_to_a_depth_and_records_its_start() {
    let scratch = Scratch::new();
    let near = [scratch.write("dir/a", ""), scratch.write("dir/inner/b", "")];
    scratch.write("dir/inner/deep/c", "");
    #[cfg(unix)]
    for (target, link) in [("nowhere", "dir/dangling"), (".", "dir/loop")] {
        std::os::unix::fs::symlink(target, scratch.dir.join(link)).unwrap();
    }
    let files = Files::new(&scratch.env(&[]));
    assert_eq!(files.below("dir", 2).collect::<BTreeSet<_>>(), near.into());
    assert_eq!(files.paths_read(), [scratch.dir.join("dir")].into());
}
