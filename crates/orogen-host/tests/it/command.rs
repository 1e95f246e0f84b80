use std::io::ErrorKind;
use std::process::Command;

use crate::Scratch;

fn printed(command: &mut Command) -> String {
    String::from_utf8(command.output().unwrap().stdout).unwrap().trim_end().to_owned()
}

#[test]
fn a_child_gets_the_directory_and_only_the_given_variables() {
    let scratch = Scratch::new();
    let env = scratch.env(&[("ONLY", "this")]);
    assert_eq!(printed(&mut env.command("/usr/bin/env")), "ONLY=this");
    assert_eq!(printed(env.command("/bin/sh").args(["-c", "pwd -P"])), scratch.dir.to_str().unwrap());
}

#[test]
fn a_program_is_found_by_the_given_path_variable_or_from_the_directory() {
    let scratch = Scratch::new();
    let bin = scratch.dir.join("bin");
    std::fs::create_dir(&bin).unwrap();
    std::os::unix::fs::symlink("/bin/sh", bin.join("greet")).unwrap();
    let env = scratch.env(&[("PATH", bin.to_str().unwrap())]);
    for program in ["greet", "bin/greet", "./bin/greet"] {
        assert_eq!(printed(env.command(program).args(["-c", "echo hello"])), "hello");
    }
    assert_eq!(env.command("sh").output().unwrap_err().kind(), ErrorKind::NotFound);
}
