//! Several roots in one process, each with a directory and variables of its own.
#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

mod aws;
mod aws_endpoints;
mod aws_sessions;
mod azure;
mod google;
mod kubernetes;
mod openbao;
mod others;
mod s3;
mod stand_in;
mod transport;

use orogen_backends::Arguments;
use orogen_backends::remote::KINDS;
use orogen_host::Env;
use orogen_state::{DEFAULT_WORKSPACE, StateStore};
use orogen_value::Value;
use tempfile::TempDir;

/// A root module's directory. Its home is `home` inside it.
struct Root(TempDir);

impl Root {
    fn with(files: &[(&str, &str)]) -> Root {
        let root = Root(tempfile::tempdir().unwrap());
        for (name, text) in files {
            let path = root.0.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        root
    }

    fn env(&self, variables: &[(&str, &str)]) -> Env {
        let env = Env::new(self.0.path(), [("HOME", self.0.path().join("home")), ("PATH", "/usr/bin:/bin".into())]);
        env.with_vars(variables.iter().copied())
    }
}

fn value(json: &serde_json::Value) -> Value {
    orogen_value::json::decode_implied(&json.to_string()).unwrap()
}

fn open(kind: &str, arguments: &serde_json::Value, env: &Env) -> Box<dyn StateStore> {
    let kind = KINDS.iter().find(|known| known.name == kind).unwrap();
    (kind.connect)(Arguments::new(&value(arguments), env)).unwrap().workspaces.open(DEFAULT_WORKSPACE).unwrap()
}
