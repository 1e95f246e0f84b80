//! Multi-step scenarios whose right answers were recorded from a peer. `docs/testing.md` gives the format.

mod compare;
mod json;
mod normal;
mod play;
mod script;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::testbed::Testbed;
use crate::testbed::packages::PROVIDERS;
use script::{Run, Script, Verb};

/// A fixed regular expression, compiled on first use.
macro_rules! pattern {
    ($text:literal) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).expect("a valid pattern"));
        &*PATTERN
    }};
}
pub(crate) use pattern;

/// Every case at or under `root`, in order.
pub fn find(root: &Path) -> impl Iterator<Item = PathBuf> {
    // A path that cannot be read is kept, so that loading it reports why.
    walkdir::WalkDir::new(root).sort_by_file_name().into_iter().filter_map(|entry| match entry {
        Ok(entry) => Some(entry.into_path()).filter(|path| path.extension().is_some_and(|suffix| suffix == "case")),
        Err(cause) => cause.path().map(Path::to_owned),
    })
}

/// Errors are text for a person: the step, and what differed.
pub struct Case {
    /// The program whose results are recorded. With none, only exit statuses and assertions are checked.
    pub peer: Option<&'static str>,
    pub keep_directories: bool,
    /// A program that was built beside the fake plugin. At first it is the one that is running.
    pub built_program: PathBuf,
    script: Script,
    recording: PathBuf,
}

/// A step whose result is not the recorded one.
pub struct Mismatch {
    /// The results of the steps before it.
    pub earlier: Vec<Value>,
    pub want: Value,
    pub got: Value,
    pub message: String,
}

impl Mismatch {
    /// Whether the results agree, as they now are.
    pub fn is_settled(&self) -> bool {
        compare::differences(&self.want, &self.got).is_empty()
    }
}

impl Case {
    pub fn load(path: &Path) -> Result<Case, String> {
        let script = Script::parse(&read(path)?)?;
        let peer = match script.setting("oracle") {
            None | Some("tofu") => Some("tofu"),
            Some("terraform") => Some("terraform"),
            Some("none") => None,
            Some(other) => return Err(format!("unknown oracle {other:?}")),
        };
        let built_program = std::env::current_exe().map_err(|cause| cause.to_string())?;
        Ok(Case { peer, keep_directories: false, built_program, script, recording: path.with_extension("jsonl") })
    }

    pub fn can_alternate(&self) -> bool {
        self.peer.is_some() && self.script.setting("alternate") != Some("no")
    }

    /// Names a program or provider that the case uses and this machine lacks.
    pub fn missing_requirement(&self) -> Option<String> {
        let testbed = Testbed::locate();
        let program = pattern!(r"(?:^|[\s(;|&])(jq|git|iconv|openssl|python3|timeout|terraform|tofu)\s");
        let shell_steps = self.script.steps.iter().filter(|step| step.verb == Verb::Run(Run::Shell));
        let unix_command = pattern!(r#"command *= *"(?:sleep|test|true|false|touch|rm)\b"#);
        let has_unix_command = || self.script.files.iter().any(|(_, text)| unix_command.is_match(text));
        if cfg!(windows) && (shell_steps.clone().next().is_some() || has_unix_command()) {
            return Some("it needs a Unix shell".into());
        }
        let mut programs =
            shell_steps.flat_map(|step| program.captures_iter(&step.rest)).map(|found| found[1].to_owned());
        let is_used = |name: &str| {
            let mentions = [
                format!("\"{name}_"),
                format!("to = {name}_"),
                format!("hashicorp/{name}"),
                format!("data \"{name}\""),
                format!("provider \"{name}\""),
            ];
            self.script.files.iter().any(|(_, text)| mentions.iter().any(|mention| text.contains(mention)))
        };
        let provider = PROVIDERS.iter().find(|(_, name, _)| !testbed.has_provider(name) && is_used(name));
        let provider = provider.map(|(_, name, _)| format!("the {name} provider"));
        provider
            .or_else(|| programs.find(|name| testbed.tool(name).is_none()))
            .map(|name| format!("{name} is not installed"))
    }

    /// Plays the case with `tool` and compares each step with the recording.
    pub fn check(&self, tool: &Path) -> Result<(), String> {
        match self.peer {
            Some(_) => self.compare(&[tool], &self.recorded()?),
            None => play::play(self, &[tool], |_| Ok(())),
        }
    }

    /// The same, with `tool` and the peer taking turns in one directory; each goes first once.
    pub fn check_alternating(&self, tool: &Path) -> Result<(), String> {
        let (peer, wanted) = (self.peer_path()?, self.recorded()?);
        self.compare(&[tool, &peer], &wanted)?;
        self.compare(&[&peer, tool], &wanted)
    }

    /// Stores the peer's results, once a second run has reproduced them.
    pub fn record(&self) -> Result<(), String> {
        let results = self.ask_peer()?;
        self.compare(&[&self.peer_path()?], &results)?;
        self.store(&results)
    }

    /// Stores the results of a single run.
    pub fn record_once(&self) -> Result<(), String> {
        self.store(&self.ask_peer()?)
    }

    /// Plays the case with `tool` as far as it agrees with the recording.
    pub fn first_mismatch(&self, tool: &Path) -> Result<Option<Mismatch>, String> {
        self.play_against(&[tool], &self.recorded()?)
    }

    fn ask_peer(&self) -> Result<Vec<Value>, String> {
        let mut results = Vec::new();
        play::play(self, &[&self.peer_path()?], |result| {
            results.push(result);
            Ok(())
        })?;
        Ok(results)
    }

    fn store(&self, results: &[Value]) -> Result<(), String> {
        let lines: String = results.iter().map(|result| json::compact(result) + "\n").collect();
        fs::write(&self.recording, lines).map_err(|cause| cause.to_string())
    }

    fn compare(&self, tools: &[&Path], wanted: &[Value]) -> Result<(), String> {
        self.play_against(tools, wanted)?.map_or(Ok(()), |mismatch| Err(mismatch.message))
    }

    fn play_against(&self, tools: &[&Path], wanted: &[Value]) -> Result<Option<Mismatch>, String> {
        if wanted.len() != self.script.runs() {
            return Err("the recording does not match the script: record it again".into());
        }
        let (mut agreed, mut differing) = (0, None);
        let played = play::play(self, tools, |got| {
            let found = compare::differences(&wanted[agreed], &got);
            if found.is_empty() {
                agreed += 1;
                return Ok(());
            }
            differing = Some(got);
            Err(format!("\n{}", found.join("\n")))
        });
        match (played, differing) {
            (Ok(()), _) => Ok(None),
            (Err(message), None) => Err(message),
            (Err(message), Some(got)) => {
                Ok(Some(Mismatch { earlier: wanted[..agreed].to_vec(), want: wanted[agreed].clone(), got, message }))
            }
        }
    }

    fn recorded(&self) -> Result<Vec<Value>, String> {
        read(&self.recording)?.lines().map(|line| json::parse(line).map_err(|cause| cause.to_string())).collect()
    }

    fn peer_path(&self) -> Result<PathBuf, String> {
        let name = self.peer.ok_or("the case has no oracle")?;
        Testbed::locate().tool(name).ok_or_else(|| format!("{name} is not installed: run `cargo xtask setup`"))
    }
}

fn read(path: &Path) -> Result<String, String> {
    fs::read_to_string(path).map_err(|cause| format!("cannot read {}: {cause}", path.display()))
}
