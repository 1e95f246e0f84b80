//! Archive formats, and archives that try to leave their directory.

use std::io::Write;

use orogen_testkit::registry::{sha256, zip_of};
use tar::EntryType::{self, Link, Regular, Symlink};

use crate::user::*;

/// Entries are a name, a kind, and the contents or the link's target. Names are not checked.
fn tar_of(entries: &[(&str, EntryType, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &(name, kind, text) in entries {
        let mut header = tar::Header::new_gnu();
        let (contents, target) = if kind == Regular { (text, "") } else { ("", text) };
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_entry_type(kind);
        header.set_size(contents.len() as u64);
        header.set_mode(0o644);
        header.set_cksum();
        builder.append(&header, contents.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

fn unpack(user: &User, name: &str, bytes: &[u8], suffix: &str) -> Result<String, String> {
    user.module(&format!("{}{suffix}", user.write(name, bytes).display()))
}

#[test]
fn every_format_is_unpacked() {
    let (user, tar) = (
        User::new(),
        tar_of(&[
            ("./top-1.0/real.tf", Regular, "text"),
            ("top-1.0/copy.tf", Link, "./top-1.0/real.tf"),
            if cfg!(unix) { ("top-1.0/main.tf", Symlink, "copy.tf") } else { ("top-1.0/main.tf", Regular, "text") },
        ]),
    );
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    let mut bzip = bzip2::write::BzEncoder::new(Vec::new(), Default::default());
    [&mut gzip as &mut dyn Write, &mut bzip].into_iter().for_each(|encoder| encoder.write_all(&tar).unwrap());
    let zip = zip_of(&[("top-1.0/main.tf", "text")]);
    for (name, bytes) in [
        ("m.tar.gz", gzip.finish().unwrap()),
        ("m.tbz2", bzip.finish().unwrap()),
        ("m.txz", include_bytes!("fixtures/module.txz").to_vec()),
        ("m.tar", tar),
        ("m.zip", zip.clone()),
    ] {
        assert_eq!(unpack(&user, name, &bytes, "//top-*"), Ok("text".into()), "{name}");
    }
    assert_eq!(
        unpack(&user, "m", &zip, &format!("//*?archive=zip&checksum=sha256:{}", sha256(&zip))),
        Ok("text".into())
    );
    assert_fails(unpack(&user, "m.zip", &zip, &format!("?checksum=md5:{}", "0".repeat(32))), "wrong checksum");
    assert_fails(unpack(&user, "m.zip", &zip, "//absent"), "no subdirectory");
    assert_fails(unpack(&user, "m.zip", &zip[..40], ""), "cannot be unpacked");
}

#[test]
fn an_archive_cannot_reach_outside_its_directory() {
    let user = User::new();
    let private = user.write("outside/private", "untouched");
    let (private_text, outside) = (private.display().to_string(), user.path("outside").display().to_string());
    let climbing = "../../../../outside/private";
    let attempts = [
        ("m.zip", zip_of(&[(climbing, "x")])),
        ("m.zip", zip_of(&[(&climbing.replace('/', "\\"), "x")])),
        ("m.tar", tar_of(&[(climbing, Regular, "x")])),
        ("m.tar", tar_of(&[(&private_text, Regular, "x")])),
        ("m.tar", tar_of(&[("door", Symlink, &outside), ("door/private", Regular, "x")])),
        ("m.tar", tar_of(&[("main.tf", Symlink, &private_text), ("main.tf", Regular, "x")])),
        ("m.tar", tar_of(&[("door", Symlink, &outside), ("door/new", Symlink, "x")])),
        ("m.tar", tar_of(&[("here", Symlink, "."), ("up", Symlink, "here/..")])),
        ("m.tar", tar_of(&[("main.tf", Symlink, &private_text)])),
        ("m.tar", tar_of(&[("main.tf", Link, climbing)])),
    ];
    for (name, bytes) in attempts {
        assert_fails(unpack(&user, name, &bytes, ""), "cannot be unpacked");
        assert_eq!((user.files_in("outside"), user.files_in("data")), (vec![private.clone()], vec![]));
        assert_eq!(std::fs::read_to_string(&private).unwrap(), "untouched");
    }
}
