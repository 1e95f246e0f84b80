//! Compares each unit in the `test/fixtures` of a checkout of Terragrunt with what `render` and `find` say of it.
//!
//! No module runs. For both tools every dependency has the same outputs: each name that any fixture reads.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io};

use orogen_host::{Env, STACK_BYTES};
use orogen_syntax::Diagnostic;
use orogen_terragrunt::{AwsIdentity, Outputs, Tree, UNIT_FILE, Unit, World, relative};
use orogen_value::{Value, json};
use regex::Regex;
use serde_json::{Value as Json, json};
use walkdir::WalkDir;

use crate::{Finished, Sandbox};

/// The errors that say what Orogen will not do.
const REFUSALS: [&str; 4] = [
    "Unsupported Terragrunt feature",
    "Mock outputs are not used",
    "Sensitive value not allowed",
    "Unsupported version",
];
const COMPARED: [&str; 4] = ["/inputs", "/remote_state", "/generate", "/terraform/source"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Equal,
    RefusedByName,
    /// It is broken on purpose, or needs a cloud.
    RejectedByBoth,
    /// Terragrunt gives nothing to compare with.
    RejectedByTerragrunt,
    Different,
}

struct Fixtures {
    dir: PathBuf,
    /// Terragrunt's, which are asked for only once.
    answers: PathBuf,
    sandbox: Sandbox,
    outputs: BTreeSet<String>,
}

/// By unit: its verdict, and why. `work` keeps a copy of the fixtures, and Terragrunt's answers.
pub fn compare(checkout: &Path, work: &Path) -> io::Result<BTreeMap<String, (Verdict, String)>> {
    let fixtures = Fixtures::prepare(checkout, work)?;
    let is_visible = |entry: &walkdir::DirEntry| !entry.file_name().to_string_lossy().starts_with('.');
    let files = WalkDir::new(&fixtures.dir).sort_by_file_name().into_iter().filter_entry(is_visible).flatten();
    let mut groups = BTreeMap::<PathBuf, Vec<PathBuf>>::new();
    for file in files.filter(|file| file.file_name() == UNIT_FILE && file.depth() > 1) {
        let (Some(unit), Some(top)) = (file.path().parent(), file.path().ancestors().nth(file.depth() - 1)) else {
            continue;
        };
        groups.entry(top.to_owned()).or_default().push(unit.to_owned());
    }
    let (queue, verdicts) = (Mutex::new(groups.into_iter()), Mutex::new(BTreeMap::new()));
    let next = || queue.lock().ok()?.next();
    let work = || {
        while let Some((top, units)) = next() {
            let order = fixtures.ask(&top, &["find", "--json", "--dependencies"]);
            for unit in units {
                let verdict = fixtures.judge(&top, &unit, &order);
                verdicts
                    .lock()
                    .into_iter()
                    .for_each(|mut all| drop(all.insert(relative(&fixtures.dir, &unit), verdict.clone())));
            }
        }
    };
    std::thread::scope(|scope| {
        let count = std::thread::available_parallelism()?.get() * 2;
        (0..count)
            .try_for_each(|_| std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).map(drop))
    })?;
    verdicts.into_inner().map_err(|_| io::Error::other("a comparison panicked"))
}

impl Fixtures {
    fn prepare(checkout: &Path, work: &Path) -> io::Result<Fixtures> {
        fs::create_dir_all(work.join("answers"))?;
        let (work, sandbox) = (work.canonicalize()?, Sandbox::new("terragrunt"));
        let dir = work.join("test/fixtures");
        if !dir.exists() {
            fs::create_dir_all(work.join("test"))?;
            let source = std::path::absolute(checkout.join("test/fixtures"))?;
            Finished::of(sandbox.command("cp").arg("-R").arg(source).arg(&dir)).succeeds();
            Finished::of(sandbox.command("git").args(["init", "--quiet"]).arg(&work)).succeeds();
        }
        let reference = Regex::new(r"\.outputs\.([\w-]+)").map_err(io::Error::other)?;
        let mut outputs = BTreeSet::new();
        for file in WalkDir::new(checkout.join("test/fixtures")).into_iter().flatten() {
            let text = fs::read_to_string(file.path()).unwrap_or_default();
            outputs.extend(reference.captures_iter(&text).map(|found| found[1].to_owned()));
        }
        let entry = |name: &String| (name.clone(), json!({"value": format!("the {name}"), "type": "string"}));
        let stored = Json::Object(outputs.iter().map(entry).collect());
        let script = format!(
            "#!/bin/sh\ncase $1 in\n  *version) echo 'OpenTofu v1.11.5';;\n  output) echo '{stored}';;\n  \
             init) mkdir -p .terraform;;\n  plan) env;;\nesac\n"
        );
        sandbox.write("engine", script);
        Finished::of(sandbox.command("chmod").args(["+x", "engine"])).succeeds();
        Ok(Fixtures { dir, answers: work.join("answers"), sandbox, outputs })
    }

    /// Empty if Terragrunt fails.
    fn output_of(&self, dir: &Path, arguments: &[&str]) -> String {
        let file = self.answers.join(format!("{} {}", arguments[0], relative(&self.dir, dir).replace('/', " ")));
        fs::read_to_string(&file).unwrap_or_else(|_| {
            let mut command = super::command(&self.sandbox, &self.sandbox.path("engine"), arguments);
            command
                .current_dir(dir)
                .env("PWD", dir)
                .envs([("AWS_MAX_ATTEMPTS", "1"), ("TG_TF_FORWARD_STDOUT", "true")]);
            let finished = command.spawn().ok().and_then(|child| Finished::wait(child).ok());
            let text = finished.filter(|it| it.code == 0).map(|it| it.stdout).unwrap_or_default();
            fs::write(&file, &text).map(|()| text).unwrap_or_default()
        })
    }

    /// Null if Terragrunt fails.
    fn ask(&self, dir: &Path, arguments: &[&str]) -> Json {
        let text = self.output_of(dir, arguments);
        // What `run_cmd` prints comes first.
        let mut starts = text.match_indices(['{', '[']).map(|(start, _)| start);
        starts.find_map(|start| serde_json::from_str(&text[start..]).ok()).unwrap_or_default()
    }

    /// `render` passes over some errors, and puts an empty string or a mock in place of the value. So where it seems
    /// to differ, this gives the `TF_VAR_` lines of a `plan`, or `None` if that fails.
    fn planned_inputs(&self, dir: &Path) -> Option<BTreeSet<String>> {
        let text = self.output_of(dir, &["plan"]);
        (!text.is_empty()).then(|| text.lines().filter(|line| line.starts_with("TF_VAR_")).map(str::to_owned).collect())
    }

    fn judge(&self, top: &Path, dir: &Path, order: &Json) -> (Verdict, String) {
        let theirs = self.ask(dir, &["render", "--json"]);
        let unit = match (self.evaluate(dir), theirs.is_null()) {
            (Err(error), _) if REFUSALS.contains(&error.summary.as_str()) => {
                return (Verdict::RefusedByName, error.detail);
            }
            (Err(error), false) if self.planned_inputs(dir).is_some() => {
                return (Verdict::Different, error.to_string());
            }
            (Err(error), _) => return (Verdict::RejectedByBoth, error.to_string()),
            (Ok(_), true) => return (Verdict::RejectedByTerragrunt, String::new()),
            (Ok(unit), false) => unit,
        };
        let mut bytes = Vec::new();
        json::write_plain(&mut bytes, &unit.to_value());
        let ours: Json = serde_json::from_slice(&bytes).unwrap_or_default();
        for pointer in COMPARED {
            let [ours, theirs] =
                [&ours, &theirs].map(|it| without_random_ids(it.pointer(pointer).unwrap_or(&Json::Null)));
            if ours != theirs && pointer == "/inputs" {
                let lines: BTreeSet<_> =
                    unit.inputs().variables().map(|(name, text)| format!("{name}={text}")).collect();
                match self.planned_inputs(dir) {
                    None => return (Verdict::RejectedByTerragrunt, "its plan fails".into()),
                    Some(planned) if planned == lines => continue,
                    Some(_) => {}
                }
            }
            if ours != theirs {
                return (Verdict::Different, format!("{pointer} is {ours}, and in Terragrunt {theirs}"));
            }
        }
        let Some(found) = order.as_array().into_iter().flatten().find(|it| it["path"] == relative(top, dir)) else {
            return (Verdict::Equal, "find does not list it".into());
        };
        let paths = found["dependencies"].as_array().into_iter().flatten().filter_map(Json::as_str);
        let theirs: BTreeSet<_> = paths.map(|path| orogen_host::real_path(&top.join(path))).collect();
        if theirs != unit.dependencies {
            return (
                Verdict::Different,
                format!("it comes after {:?}, and in Terragrunt {theirs:?}", unit.dependencies),
            );
        }
        (Verdict::Equal, String::new())
    }

    fn evaluate(&self, dir: &Path) -> Result<Unit, Diagnostic> {
        let variables = std::env::vars_os().filter(|(name, _)| !name.to_string_lossy().starts_with("TG_"));
        let unit = Tree::new("render").evaluate(&Env::new(dir, variables), self)?;
        unit.refuse_unbuilt_hooks()?;
        unit.setup(self)?;
        Ok(unit)
    }
}

impl World for Fixtures {
    fn outputs(&self, _: &Path) -> Result<Outputs, Diagnostic> {
        let values = self.outputs.iter().map(|name| (name.into(), Value::string(format!("the {name}"))));
        Ok(Outputs { values: Value::object(values), is_incomplete: false })
    }

    fn aws_identity(&self, _: &Env) -> Result<AwsIdentity, String> {
        Err("there is no cloud".into())
    }

    fn full_address(&self, package: &str) -> Result<String, String> {
        Ok(package.to_owned())
    }
}

fn without_random_ids(value: &Json) -> String {
    static UUID: std::sync::LazyLock<Regex> =
        std::sync::LazyLock::new(|| Regex::new("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}").expect("it is valid"));
    UUID.replace_all(&value.to_string(), "UUID").into_owned()
}
