//! Which environments may share a provider's schemas.
//!
//! A provider may read any variable while it builds them, so all count but those listed here.
//! One that is missing from a list costs time, and never gives a stale schema.

use std::ffi::OsStr;

use orogen_host::Env;
use sha2::{Digest, Sha256};

pub(crate) type Fingerprint = [u8; 32];

/// The bookkeeping of shells and runners, and what is meant for Orogen or its wrappers.
const IGNORED: &[&str] =
    &["_", "ImageVersion", "JOURNAL_STREAM", "OLDPWD", "PWD", "SHLVL", "TF_DATA_DIR", "TF_WORKSPACE"];
const IGNORED_PREFIXES: &[&str] = &["OROGEN_", "TERRAGRUNT_", "TF_CLI_", "TF_VAR_", "TG_"];

/// Credentials, and what names a job or a terminal. It can matter that they are set, but not to what.
const OPAQUE_PREFIXES: &[&str] =
    &["ACTIONS_", "BUILD_", "BUILDKITE_", "CI_", "CIRCLE_", "GITHUB_", "RUNNER_", "SSH_", "TMUX"];
const OPAQUE_SUFFIXES: &[&str] =
    &["_CONN_STR", "_CREDENTIALS", "_EXPIRATION", "_ID", "_KEY", "PASSWORD", "_PID", "_SECRET", "_TOKEN"];

pub(crate) fn fingerprint(env: &Env) -> Fingerprint {
    let mut digest = Sha256::new();
    for (name, value) in env.vars() {
        let text = name.to_string_lossy();
        if IGNORED.contains(&&*text) || IGNORED_PREFIXES.iter().any(|prefix| text.starts_with(prefix)) {
            continue;
        }
        digest.update(name.as_encoded_bytes());
        if !is_opaque(&text, value) {
            digest.update("=");
            digest.update(value.as_encoded_bytes());
        }
        digest.update([0]);
    }
    digest.finalize().into()
}

fn is_opaque(name: &str, value: &OsStr) -> bool {
    let is_switch = ["", "0", "1", "false", "true"].iter().any(|word| value.eq_ignore_ascii_case(word));
    let is_listed = OPAQUE_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || OPAQUE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix));
    is_listed && !is_switch
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn of(vars: &str) -> Fingerprint {
        fingerprint(&Env::new("/", vars.split(' ').filter_map(|var| var.split_once('='))))
    }

    #[test]
    fn only_listed_variables_may_differ() {
        for (a, b) in [("", "PWD=/a TF_VAR_x=1"), ("A_TOKEN=x", "A_TOKEN=y"), ("CI_JOB_URL=x", "CI_JOB_URL=y")] {
            assert_eq!(of(a), of(b), "{a} and {b}");
        }
        for (a, b) in [
            ("", "A_URL=x"),
            ("A_MODE=x", "A_MODE=y"),
            ("", "A_TOKEN=x"),
            ("A_TOKEN=", "A_TOKEN=x"),
            ("A_USE_TOKEN=true", "A_USE_TOKEN=false"),
            ("A=B=c", "A= B=c"),
        ] {
            assert_ne!(of(a), of(b), "{a} and {b}");
        }
    }
}
