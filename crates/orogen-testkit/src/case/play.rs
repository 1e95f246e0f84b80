//! Runs a case's steps in a scratch directory and reports what each one showed.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use regex::Regex;
use serde_json::{Value, json};

use super::normal::{self, Scrubber};
use super::script::{Ending, Run, Step, Verb};
use super::{Case, json};
use crate::{Finished, Sandbox};

const CONFIG_SUFFIXES: [&str; 4] = [".tf", ".tf.json", ".tofu", ".tofu.json"];
const CORE_PLAN_KEYS: [&str; 4] = ["resource_changes", "resource_drift", "output_changes", "checks"];
const PLAN_FILE: &str = ".case.plan";

type Result<T> = std::result::Result<T, String>;

/// Plays `case` with `tools` taking turns, and hands each result to `observe`.
pub fn play(case: &Case, tools: &[&Path], mut observe: impl FnMut(Value) -> Result<()>) -> Result<()> {
    let mut sandbox = Sandbox::new(tools[0]);
    if case.keep_directories {
        sandbox.keep();
        println!("kept {}", sandbox.dir().display());
    }
    if case.script.setting("provider") == Some("fake") {
        sandbox.offer_fake_provider(&case.built_program);
    }
    for (name, contents) in &case.script.files {
        sandbox.write(name, contents);
    }
    let mut player = Player {
        scrubber: Scrubber::new(sandbox.dir().display().to_string()),
        sandbox,
        tools,
        turn: 0,
        env: Vec::from_iter((case.peer == Some("terraform")).then_some(("OROGEN_DIALECT", "terraform"))),
        output: String::new(),
        events: Vec::new(),
    };
    for step in &case.script.steps {
        let outcome = player.step(step).and_then(|result| result.map_or(Ok(()), &mut observe));
        outcome.map_err(|failure| format!("line {} `{step}`: {failure}", step.line))?;
    }
    Ok(())
}

struct Player<'a> {
    sandbox: Sandbox,
    scrubber: Scrubber,
    tools: &'a [&'a Path],
    turn: usize,
    env: Vec<(&'a str, &'a str)>,
    /// What the last step printed, for `expect` and `reject`.
    output: String,
    /// The last `-json` stream, for `order`.
    events: Vec<Value>,
}

impl<'a> Player<'a> {
    fn step(&mut self, step: &'a Step) -> Result<Option<Value>> {
        let rest = step.rest.as_str();
        match step.verb {
            Verb::Run(kind) => return self.run(step, kind).map(Some),
            Verb::Use => self.use_directory(rest).map_err(|cause| cause.to_string())?,
            Verb::Env => self.env.push(rest.split_once('=').unwrap_or((rest, ""))),
            Verb::Mask => self.scrubber.add_mask(rest)?,
            Verb::Order => self.check_order(rest)?,
            Verb::Expect | Verb::Reject => match (compile(&format!("(?m){rest}"))?.find(&self.output), step.verb) {
                (None, Verb::Expect) => return Err(format!("not in the output:\n{}", tail(&self.output))),
                (Some(found), Verb::Reject) => return Err(format!("the output has {:?}", found.as_str())),
                _ => {}
            },
        }
        Ok(None)
    }

    fn run(&mut self, step: &Step, kind: Run) -> Result<Value> {
        self.output.clear();
        self.events.clear();
        let words = || shlex::split(&step.rest).ok_or("a quote is not closed");
        let mut result = match kind {
            Run::Shell => self.capture("bash".as_ref(), &["-o", "pipefail", "-c", &step.rest])?,
            Run::Init => self.capture(self.tool(), &[vec!["init".into(), "-input=false".into()], words()?].concat())?,
            Run::Tool | Run::ToolOutput => self.capture(self.tool(), &words()?)?,
            Run::Plan | Run::FullPlan | Run::Apply => self.plan(words()?, kind == Run::FullPlan)?,
        };
        if kind == Run::Apply && result.get("plan").is_some() {
            self.apply(&mut result)?;
        }
        if let (Run::Init | Run::Tool, Some(fields)) = (kind, result.as_object_mut()) {
            fields.remove("stdout");
        }
        self.turn += usize::from(kind != Run::Shell);

        let code = result["exit"].as_i64().unwrap_or(-1);
        let changes_pending = code == 2 && matches!(kind, Run::Plan | Run::FullPlan);
        let crashed = kind != Run::Shell && !(0..=3).contains(&code);
        let ending = if code == 0 || changes_pending { Ending::Success } else { Ending::Failure };
        if step.ending != Ending::Either && (crashed || ending != step.ending) {
            return Err(format!("exit status {code}\n{}", tail(&self.output)));
        }
        result["step"] = step.to_string().into();
        let mut result = self.scrubber.scrub(&result)?;
        if step.ending == Ending::Either && ending == Ending::Failure {
            result["said"] = self.output.as_str().into();
        }
        Ok(result)
    }

    fn tool(&self) -> &'a Path {
        self.tools[self.turn % self.tools.len()]
    }

    fn call(&self, program: &Path, args: &[impl AsRef<OsStr>]) -> Result<Finished> {
        let mut command = self.sandbox.command(program);
        let done = Finished::try_of(command.args(args).envs(self.env.iter().copied()).env("TF", self.tool()))?;
        Ok(Finished { code: done.code, stdout: normal::plain(&done.stdout), stderr: normal::plain(&done.stderr) })
    }

    fn capture(&mut self, program: &Path, args: &[impl AsRef<OsStr>]) -> Result<Value> {
        let done = self.call(program, args)?;
        self.output = done.text();
        let as_lines = |_| normal::visible_lines(&done.stdout).collect();
        let stdout = json::parse(&done.stdout).map_or_else(as_lines, |value| normal::canonical(value, ""));
        Ok(json!({"exit": done.code, "errors": normal::error_places(&done.stderr), "stdout": stdout}))
    }

    /// Runs a `-json` command, and keeps its events and their text for later assertions.
    fn stream(&mut self, args: &[impl AsRef<OsStr>]) -> Result<Value> {
        let done = self.call(self.tool(), args)?;
        let events = normal::visible_lines(&done.stdout).map(json::parse).collect::<serde_json::Result<_>>();
        self.events = events.map_err(|_| format!("-json printed a line that is not JSON:\n{}", tail(&done.stdout)))?;
        for event in &self.events {
            for text in [&event["@message"], &event["diagnostic"]["detail"]] {
                self.output.extend([text.as_str().unwrap_or_default(), "\n"]);
            }
        }
        self.output += &done.stderr;
        let errors = Some(normal::event_places(&self.events, "error")).filter(|places| !places.is_empty());
        let errors = errors.unwrap_or_else(|| normal::error_places(&done.stderr));
        Ok(json!({"exit": done.code, "errors": errors, "warnings": normal::event_places(&self.events, "warning")}))
    }

    fn read(&self, args: &[&str]) -> Result<String> {
        let done = self.call(self.tool(), args)?;
        if done.code == 0 {
            Ok(done.stdout)
        } else {
            Err(format!("`{}` failed:\n{}", args.join(" "), tail(&done.stderr)))
        }
    }

    fn read_json(&self, args: &[&str]) -> Result<Value> {
        let text = self.read(args)?;
        let value = if text.is_empty() { Ok(Value::Null) } else { json::parse(&text) };
        let value = value.map_err(|_| format!("`{}` did not print JSON:\n{}", args.join(" "), tail(&text)))?;
        Ok(normal::canonical(value, ""))
    }

    fn plan(&mut self, flags: Vec<String>, whole: bool) -> Result<Value> {
        let fixed = ["plan", "-json", "-input=false", "-detailed-exitcode", "-out", PLAN_FILE].map(String::from);
        let mut result = self.stream(&[fixed.to_vec(), flags].concat())?;
        if result["exit"] == 0 || result["exit"] == 2 {
            let text = self.read(&["show", "-no-color", PLAN_FILE])?;
            let Value::Object(mut plan) = self.read_json(&["show", "-json", PLAN_FILE])? else {
                return Err("`show -json` printed no plan".into());
            };
            plan.retain(|key, _| whole || CORE_PLAN_KEYS.contains(&key.as_str()));
            result["plan"] = plan.into();
            result["text"] = normal::plan_text(&text).into();
            self.output += &text;
        }
        Ok(result)
    }

    fn apply(&mut self, result: &mut Value) -> Result<()> {
        let mut applied = self.stream(&["apply", "-json", "-input=false", PLAN_FILE])?;
        let warnings: BTreeSet<&str> =
            [&*result, &applied].into_iter().filter_map(|part| json::lines(&part["warnings"])).flatten().collect();
        result["warnings"] = json!(warnings);
        result["exit"] = applied["exit"].take();
        result["errors"] = applied["errors"].take();
        let mut done: Vec<_> =
            self.operations().filter(|(kind, _)| *kind == "apply_complete").map(|(_, name)| name).collect();
        done.sort();
        result["operations"] = done.into();
        result["state"] = self.read_json(&["state", "pull"])?;
        Ok(())
    }

    /// Each start and end in the last stream, such as `("apply_start", "create x.a")`.
    fn operations(&self) -> impl Iterator<Item = (&str, String)> {
        self.events.iter().filter_map(|event| {
            let kind = event["type"].as_str().filter(|kind| ["apply_start", "apply_complete"].contains(kind))?;
            let action = event["hook"]["action"]
                .as_str()
                .filter(|action| ["create", "read", "update", "delete"].contains(action))?;
            Some((kind, format!("{action} {}", event["hook"]["resource"]["addr"].as_str()?)))
        })
    }

    fn check_order(&self, chain: &str) -> Result<()> {
        let seen: Vec<_> = self.operations().collect();
        let names: Vec<_> = chain.split(" < ").map(str::trim).collect();
        for pair in names.windows(2) {
            let end = seen.iter().rposition(|(kind, name)| *kind == "apply_complete" && name == pair[0]);
            let start = seen.iter().position(|(kind, name)| *kind == "apply_start" && name == pair[1]);
            if end.zip(start).is_none_or(|(end, start)| end > start) {
                let trace: String = seen.iter().map(|(kind, name)| format!("\n  {kind} {name}")).collect();
                return Err(format!("`{}` did not end before `{}` began:{trace}", pair[0], pair[1]));
            }
        }
        Ok(())
    }

    fn use_directory(&self, name: &str) -> std::io::Result<()> {
        for entry in fs::read_dir(self.sandbox.dir())? {
            let path = entry?.path();
            if CONFIG_SUFFIXES.iter().any(|suffix| path.to_string_lossy().ends_with(suffix)) {
                fs::remove_file(path)?;
            }
        }
        self.sandbox.copy_from(&self.sandbox.path(name))
    }
}

/// Cases may write the end of the text as `\Z`.
fn compile(pattern: &str) -> Result<Regex> {
    Regex::new(&pattern.replace(r"\Z", r"\z")).map_err(|cause| cause.to_string())
}

pub fn tail(text: &str) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(1500))..]
}
