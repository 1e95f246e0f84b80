use std::ffi::OsStr;
use std::path::Path;

use crate::Scratch;

#[test]
fn takes_nothing_from_the_process() {
    let env = Scratch::new().env(&[]);
    assert_eq!((env.var("PATH"), env.home(), env.vars().count()), (None, None, 0));
}

#[test]
fn an_empty_variable_has_no_text_but_is_there() {
    let env = Scratch::new().env(&[("EMPTY", "")]);
    assert_eq!((env.var("EMPTY"), env.var_os("EMPTY")), (None, Some(OsStr::new(""))));
}

#[test]
fn added_variables_win_and_leave_the_original_alone() {
    let first = Scratch::new().env(&[("A", "1"), ("B", "1"), ("HOME", "/one"), ("USERPROFILE", "/one")]);
    let second = first.clone().with_vars([("B", "2"), ("HOME", "/two"), ("USERPROFILE", "/two")]);
    assert_eq!((first.var("B"), first.home()), (Some("1"), Some(Path::new("/one"))));
    assert_eq!((second.var("A"), second.var("B"), second.home()), (Some("1"), Some("2"), Some(Path::new("/two"))));
}

#[test]
fn a_path_is_shown_as_it_was_given() {
    let (here, elsewhere) = (Scratch::new(), Scratch::new());
    let env = here.env(&[]);
    assert_eq!(env.path("a/b.tf"), here.dir.join("a/b.tf"));
    for given in [Path::new("a/b.tf"), Path::new("../b.tf"), Path::new("."), &elsewhere.dir] {
        assert_eq!(env.shown(&env.path(given)), given);
    }
}

#[test]
fn another_directory_must_exist_and_keeps_the_launch_directory() {
    let scratch = Scratch::new();
    scratch.write("inner/file", "");
    let env = scratch.env(&[("A", "1")]);
    let inner = env.in_dir("inner/../inner").unwrap();
    assert_eq!((inner.dir(), inner.launch_dir()), (&*scratch.dir.join("inner"), &*scratch.dir));
    assert_eq!(inner.var("A"), Some("1"));
    assert!(env.in_dir("absent").is_err());
    assert!(env.in_dir("inner/file").is_err());
}

#[test]
fn temporary_files_go_where_the_variables_say() {
    let scratch = Scratch::new();
    assert_eq!(scratch.env(&[("TMPDIR", "spare"), ("TMP", "spare")]).temp_dir(), scratch.dir.join("spare"));
}

#[test]
fn debug_output_has_no_variable() {
    assert!(!format!("{:?}", Scratch::new().env(&[("TOKEN", "hunter2")])).contains("hunter2"));
}
