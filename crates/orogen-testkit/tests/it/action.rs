//! The script behind the GitHub Action, on a release of a stand-in binary that a loopback server offers.

use std::fs;

use orogen_testkit::cargo::workspace_root;
use orogen_testkit::servers::{Answer, Call, Web};
use orogen_testkit::{Finished, Sandbox, dist, require_tool};

struct Runner {
    files: Sandbox,
    server: Web,
}

impl Runner {
    fn new() -> Option<Runner> {
        ["curl", "sha256sum"].into_iter().try_for_each(|tool| require_tool(tool).map(drop))?;
        let files = Sandbox::new("bash");
        files.write("release/orogen", "#!/bin/sh\necho \"ran as ${0##*/}\"\n").write("temp dir/other", "");
        let release = files.path("release");
        let archive = dist::pack(&release.join("orogen"), "x86_64-unknown-linux-musl", &release).unwrap();
        dist::write_checksums(&[release.join("orogen"), archive], &release).unwrap();
        let folder = format!("/acme/orogen/releases/download/v{}/", dist::VERSION);
        let server = Web::start(None, move |call: Call| {
            let file = call.uri.path().strip_prefix(&folder).and_then(|name| fs::read(release.join(name)).ok());
            file.map_or(Answer::new(404, ""), |bytes| Answer::new(200, bytes))
        });
        Some(Runner { files, server })
    }

    fn install(&self, inputs: &[(&str, &str)]) -> Finished {
        let mut script = self.files.tool(&[workspace_root().join(".github/install.sh").to_str().unwrap()]);
        for name in ["GITHUB_PATH", "GITHUB_ENV"] {
            script.env(name, self.files.write(name, "").path(name));
        }
        script
            .env_remove("OROGEN_CACHE_DIR")
            .env("RUNNER_TEMP", self.files.path("temp dir"))
            .envs([("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64"), ("GITHUB_SERVER_URL", &self.server.url)])
            .envs([("VERSION", dist::VERSION), ("ACTION_REPOSITORY", "acme/orogen")])
            .envs([("SHA256", ""), ("LINK_AS", ""), ("DOWNLOAD_URL", "")]);
        Finished::of(script.envs(inputs.iter().copied()))
    }

    #[track_caller]
    fn refuses(&self, inputs: &[(&str, &str)], cause: &str) {
        assert!(!self.install(inputs).exits(1).says(cause).text().contains("ran as"));
        assert_eq!(self.files.read("GITHUB_PATH"), "");
    }
}

#[test]
fn a_release_is_installed_under_the_names_that_are_asked_for() {
    let Some(runner) = Runner::new() else { return };
    runner.install(&[("LINK_AS", "tofu")]).succeeds();
    let dir = runner.files.path(runner.files.read("GITHUB_PATH").trim_end());
    for name in ["orogen", "tofu"] {
        Finished::of(&mut runner.files.command(dir.join(name))).succeeds().says(&format!("ran as {name}"));
    }
    assert!(!dir.join("terraform").exists());
    let cache = runner.files.path("temp dir/orogen/cache");
    assert_eq!(runner.files.read("GITHUB_ENV"), format!("OROGEN_CACHE_DIR={}\n", cache.display()));

    runner.install(&[]).succeeds();
    assert_eq!(runner.files.path(runner.files.read("GITHUB_PATH").trim_end()), dir);
}

#[test]
fn an_archive_with_another_checksum_is_never_run() {
    let Some(runner) = Runner::new() else { return };
    let sums = runner.files.read("release/SHA256SUMS");
    let right = &sums.lines().last().unwrap()[..64];
    runner.refuses(&[("SHA256", &"0".repeat(64))], "wrong checksum");
    runner.files.write("release/SHA256SUMS", sums.replace(right, &"0".repeat(64)));
    runner.refuses(&[], "wrong checksum");
    runner.files.write("release/SHA256SUMS", "");
    runner.refuses(&[], "does not list");
    runner.install(&[("SHA256", right)]).succeeds();
}

#[test]
fn a_mistaken_input_is_named() {
    let Some(runner) = Runner::new() else { return };
    runner.refuses(&[("VERSION", "latest")], "must name one release");
    runner.refuses(&[("VERSION", "9999.0.0")], "could not be downloaded");
    runner.refuses(&[("LINK_AS", "../ls")], "only terraform and tofu");
    runner.refuses(&[("RUNNER_ARCH", "X86")], "no release for Linux on X86");
    runner.refuses(&[("ACTION_REPOSITORY", "")], "needs download-url");
}
