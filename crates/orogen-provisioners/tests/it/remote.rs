//! What `remote-exec` and `file` do once they are connected.

use std::fs;

use orogen_testkit::sshd::Sshd;
use serde_json::{Value as Json, json};

use crate::{connection, env, run, run_concealing, run_in};

/// A name that does damage unless it stays text.
const AWKWARD: &str = "it's $(touch x) `y`; * -r";

#[test]
fn inline_commands_share_a_shell_on_a_terminal() {
    let Some(server) = Sshd::start() else { return };
    let inline =
        json!({ "inline": ["x=6", "echo $((x * 7))", "test -t 1 && find \"$0\" -perm 700 | grep -q . && echo 700"] });
    assert!(run("remote-exec", inline, &connection(&server, json!({}))).succeeds().ends_with("Connected!\n42\n700\n"));
}

#[test]
fn scripts_run_in_order_until_one_fails_and_are_removed() {
    let Some(server) = Sshd::start() else { return };
    server
        .files
        .write("first", "\u{feff}echo one")
        .write("second", "#!/bin/sh\necho s3cret; exit 4")
        .write("third", "echo three");
    let dir = server.files.path(AWKWARD);
    fs::create_dir(&dir).unwrap();
    let connection = connection(&server, json!({ "script_path": dir.join("job_%RAND%") }));
    let scripts = json!({ "scripts": (["first", "second", "third"].map(|name| server.files.path(name))) });
    let ran = run("remote-exec", scripts.clone(), &connection);
    assert!(ran.output.ends_with("one\ns3cret\n"), "{ran:?}");
    ran.fails_with("status 4. Output: s3cret");
    assert!(!run_concealing("remote-exec", scripts, &connection, true).fails_with("status 4").contains("s3cret"));
    assert_eq!(fs::read_dir(dir).unwrap().count(), 0);

    server.files.write("windows", "#!/bin/sh\r\ntrue\r\n");
    run("remote-exec", json!({ "script": server.files.path("windows") }), &connection).fails_with("CRLF");
}

#[test]
fn content_and_files_arrive_at_a_path_or_in_a_directory() {
    let Some(server) = Sshd::start() else { return };
    let (files, connection) = (&server.files, connection(&server, json!({})));
    let large: String = (0..700_000).map(|n| format!("{n}\n")).collect();
    files.write("large", &large).write("inbox/keep", "");
    for (source, destination, arrival, expected) in [
        (json!({ "content": "text" }), AWKWARD, AWKWARD, "text"),
        (json!({ "content": "" }), "inbox", "inbox/tf-file-content", ""),
        (json!({ "source": files.path("large") }), "inbox/", "inbox/large", &large),
        (json!({ "source": files.path("large") }), "renamed", "renamed", &large),
    ] {
        let mut config = source;
        config["destination"] = json!(files.path(destination));
        run("file", config, &connection).succeeds();
        assert!(files.read(arrival) == expected, "{arrival}");
    }
    let config = json!({ "content": "", "destination": files.path("missing/file") });
    run("file", config, &connection).fails_with("No such file or directory");
}

#[test]
fn a_trailing_slash_copies_only_what_is_in_a_directory() {
    let Some(server) = Sshd::start() else { return };
    let (files, connection) = (&server.files, connection(&server, json!({})));
    let names = ["a/b/deep", "a/z", AWKWARD, "z/last"];
    for name in names {
        files.write(format!("tree/{name}"), name);
    }
    files.write("to/keep", "");
    for (source, prefix) in [("tree", "to/tree"), ("tree/", "to")] {
        run("file", json!({ "source": files.path(source), "destination": files.path("to") }), &connection).succeeds();
        assert_eq!(names.map(|name| files.read(format!("{prefix}/{name}"))), names);
    }
    let config = json!({ "source": files.path("tree/"), "destination": files.path("missing") });
    run("file", config, &connection).fails_with("No such file or directory");
}

#[test]
fn sources_and_scripts_are_found_and_named_from_the_root() {
    let Some(server) = Sshd::start() else { return };
    let (files, connection) = (&server.files, connection(&server, json!({})));
    files.write("script", "echo ran").write("tree/near", "near").write("home/far", "far").write("to/keep", "");
    let root = env().in_dir(files.dir()).unwrap().with_vars([("HOME", files.path("home"))]);
    let copy =
        |source| run_in(&root, "file", json!({ "source": source, "destination": files.path("to") }), &connection);
    assert!(run_in(&root, "remote-exec", json!({ "script": "script" }), &connection).succeeds().ends_with("ran\n"));
    copy("tree/").succeeds();
    copy("~/far").succeeds();
    assert_eq!([files.read("to/near"), files.read("to/far")], ["near", "far"]);
    std::os::unix::fs::symlink("nowhere", files.path("tree/dangling")).unwrap();
    copy("tree").fails_with(" tree/dangling: No such file");
}

#[test]
fn mistakes_are_refused_before_connecting() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let valid =
        json!({ "host": "127.0.0.1", "port": listener.local_addr().unwrap().port(), "agent": false, "timeout": "1s" });
    run("remote-exec", json!({ "inline": [], "script": "a" }), &valid).fails_with("Exactly one");
    run("remote-exec", json!({ "script": "missing" }), &valid).fails_with("missing");
    run("file", json!({ "destination": "a" }), &valid).fails_with("Exactly one");
    run("file", json!({ "source": "missing", "destination": "a" }), &valid).fails_with("missing");
    run("remote-exec", json!({ "inline": [] }), &Json::Null).fails_with("needs a connection block");
    for (argument, value, cause) in [
        ("type", json!("winrm"), "WinRM"),
        ("host", json!(""), "host must be"),
        ("port", json!(70000), "port must be"),
        ("private_key", json!("s3cret"), "private_key must be"),
        ("host_key", json!("s3cret"), "host_key must be"),
        ("target_platform", json!("plan9"), "unix or windows"),
    ] {
        let mut connection = valid.clone();
        connection[argument] = value;
        assert!(!run("remote-exec", json!({ "inline": [] }), &connection).fails_with(cause).contains("s3cret"));
    }
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}
