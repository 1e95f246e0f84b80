//! `run_cmd`. A unit is evaluated several times in a run, and each command runs once.

use std::path::PathBuf;
use std::process::Stdio;

use orogen_host::Env;
use orogen_syntax::Span;
use orogen_value::Value;

use super::functions::{Answer, Invocation};

const QUIET: &str = "--terragrunt-quiet";
const GLOBAL_CACHE: &str = "--terragrunt-global-cache";
const NO_CACHE: &str = "--terragrunt-no-cache";

/// Calls with the same key share a result.
#[derive(PartialEq, Eq, Hash)]
pub struct CommandKey {
    words: Vec<String>,
    dir: Option<PathBuf>,
    /// For a call that shares its result with no other: its unit and its place.
    caller: Option<(PathBuf, Span)>,
}

pub fn run_cmd(it: &Invocation) -> Answer {
    let all = (0..it.args.len()).map(|position| it.text(position)).collect::<Result<Vec<_>, _>>()?;
    let is_flag = |word: &&String| [QUIET, GLOBAL_CACHE, NO_CACHE].contains(&word.as_str());
    let (flags, words) = all.split_at(all.iter().take_while(is_flag).count());
    let has = |flag: &str| flags.iter().any(|given| given == flag);
    let Some((program, arguments)) = words.split_first() else { return Err(it.failure("it names no command")) };
    if has(GLOBAL_CACHE) && has(NO_CACHE) {
        return Err(it.failure(&format!("{GLOBAL_CACHE} and {NO_CACHE} exclude each other")));
    }
    let run = it.scope.reading.run;
    let key = CommandKey {
        words: words.to_vec(),
        dir: (!has(GLOBAL_CACHE)).then(|| it.dir().to_owned()),
        caller: has(NO_CACHE).then(|| (run.env.dir().to_owned(), it.call.name_span.clone())),
    };
    let result = run.tree.commands.get(key, || {
        let env = run.env.started_in(it.dir()).map_err(|cause| cause.to_string())?;
        output_of(&env, program, arguments)
    });
    match result {
        Ok(text) => Ok(Value::string(text)),
        Err(_) if it.is_secret => Err(it.failure("the command failed, and what it said may hold a sensitive value")),
        Err(cause) => Err(it.failure(&format!("{program:?} {cause}"))),
    }
}

fn output_of(env: &Env, program: &str, arguments: &[String]) -> Result<String, String> {
    let output = env.command_with(program, arguments).stdin(Stdio::null()).output();
    let output = output.map_err(|cause| format!("could not be started: {cause}"))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        let colon = if said.trim().is_empty() { "" } else { ": " };
        return Err(format!("ended with {}{colon}{}", output.status, said.trim().trim_end_matches('.')));
    }
    let text = String::from_utf8(output.stdout).map_err(|_| "printed something that is not UTF-8".to_owned())?;
    Ok(text.strip_suffix('\n').unwrap_or(&text).to_owned())
}
