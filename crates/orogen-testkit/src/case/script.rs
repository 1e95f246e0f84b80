//! The text of a `.case` file: a script, then the files that it starts with.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Run(Run),
    Use,
    Env,
    Mask,
    Expect,
    Reject,
    Order,
}

/// The steps that run something, and so have a line in the recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Run {
    Init,
    Plan,
    FullPlan,
    Apply,
    Tool,
    ToolOutput,
    Shell,
}

const VERBS: &[(&str, Verb)] = &[
    ("init", Verb::Run(Run::Init)),
    ("plan", Verb::Run(Run::Plan)),
    ("fullplan", Verb::Run(Run::FullPlan)),
    ("apply", Verb::Run(Run::Apply)),
    ("tf", Verb::Run(Run::Tool)),
    ("tf-out", Verb::Run(Run::ToolOutput)),
    ("sh", Verb::Run(Run::Shell)),
    ("use", Verb::Use),
    ("env", Verb::Env),
    ("mask", Verb::Mask),
    ("expect", Verb::Expect),
    ("reject", Verb::Reject),
    ("order", Verb::Order),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Success,
    Failure,
    /// Whichever the recording has.
    Either,
}

const PREFIXES: [(&str, Ending); 2] = [("! ", Ending::Failure), ("? ", Ending::Either)];

#[derive(Debug)]
pub struct Step {
    pub line: usize,
    pub verb: Verb,
    word: &'static str,
    pub rest: String,
    pub ending: Ending,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let prefix = PREFIXES.iter().find(|(_, ending)| *ending == self.ending).map_or("", |(prefix, _)| prefix);
        f.write_str(format!("{prefix}{} {}", self.word, self.rest).trim_end())
    }
}

#[derive(Debug, Default)]
pub struct Script {
    pub comments: Vec<String>,
    pub steps: Vec<Step>,
    pub files: Vec<(String, String)>,
}

impl Script {
    pub fn parse(text: &str) -> Result<Script, String> {
        let mut script = Script::default();
        for (line, number) in text.split_inclusive('\n').zip(1..) {
            if let Some(name) = line.strip_prefix("-- ").and_then(|line| line.strip_suffix(" --\n")) {
                script.files.push((name.to_owned(), String::new()));
            } else if let Some((_, contents)) = script.files.last_mut() {
                contents.push_str(line);
            } else if let Some(comment) = line.strip_prefix('#') {
                script.comments.push(comment.trim().to_owned());
            } else if !line.trim().is_empty() {
                script.steps.push(Step::parse(line, number)?);
            }
        }
        if script.runs() == 0 { Err("no step runs anything".into()) } else { Ok(script) }
    }

    pub fn runs(&self) -> usize {
        self.steps.iter().filter(|step| matches!(step.verb, Verb::Run(_))).count()
    }

    /// The value of a `# name: value` comment.
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.comments.iter().find_map(|comment| comment.strip_prefix(name)?.strip_prefix(": "))
    }
}

impl Step {
    fn parse(text: &str, line: usize) -> Result<Step, String> {
        let prefixed = PREFIXES.iter().find_map(|(prefix, ending)| Some((text.strip_prefix(prefix)?, *ending)));
        let (command, ending) = prefixed.unwrap_or((text, Ending::Success));
        let command = command.trim();
        let (word, rest) = command.split_once(' ').unwrap_or((command, ""));
        let known = VERBS.iter().find(|(name, _)| *name == word);
        let &(word, verb) = known.ok_or_else(|| format!("line {line}: unknown step {word:?}"))?;
        Ok(Step { line, verb, word, rest: rest.trim().to_owned(), ending })
    }
}
