//! The flags of the commands that make a plan.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;
use orogen_addr::{Mode, Pattern, ResourceInstance};
use orogen_host::Env;
use orogen_plan::PlanMode;
use orogen_project::{PlanOptions, Root, RootOptions, Roots, RootsPlanOptions};
use orogen_syntax::{Diagnostic, Diagnostics, SourceFile, Span};

use crate::call_flags::CallFlags;
use crate::context::Context;
use crate::flags::{InputFlag, LockFlags, StateFlags, VariableFlags};
use crate::outcome::{Fallible, OrError, error};
use crate::roots_flags::{RootsFlags, not_for_many, split_root};
use crate::ui::JsonFlags;

const PLANNING_HEADING: &str = "Planning options";

/// How an operation runs, whatever it plans.
#[derive(Args)]
pub struct OperationFlags {
    #[command(flatten)]
    pub variables: VariableFlags,
    #[command(flatten)]
    pub input: InputFlag,
    #[command(flatten)]
    pub json: JsonFlags,
    #[command(flatten)]
    pub calls: CallFlags,
    #[command(flatten)]
    pub lock: LockFlags,
    #[command(flatten)]
    pub state: StateFlags,
}

impl OperationFlags {
    /// Opens the root module, and sets up output and input as the flags say.
    pub fn open(&self, context: &Context) -> Fallible<Root> {
        let root = context.open(self.options(context))?;
        context.ui.start_json(&self.json, root.dialect())?;
        context.ui.allow_input(self.input.input);
        Ok(root)
    }

    /// The same for many roots.
    pub fn open_all(&self, context: &Context, flags: &RootsFlags) -> Fallible<Roots> {
        context.ui.start_json(&self.json, context.dialect())?;
        context.ui.allow_input(self.input.input);
        flags.open(context, self.options(context))
    }

    pub fn options(&self, context: &Context) -> RootOptions {
        let options = self.lock.added_to(self.variables.options());
        RootOptions { state: self.state.paths(), ..self.calls.added_to(context, options) }
    }
}

/// [`OperationFlags`] for a command that plans without showing it, and so has no stream of JSON messages.
#[derive(Args)]
pub struct QuietFlags {
    #[command(flatten)]
    variables: VariableFlags,
    #[command(flatten)]
    input: InputFlag,
    #[command(flatten)]
    calls: CallFlags,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    state: StateFlags,
}

impl QuietFlags {
    pub fn into_operation_flags(self) -> OperationFlags {
        let Self { variables, input, calls, lock, state } = self;
        OperationFlags { variables, input, json: JsonFlags { json: false, json_into: None }, calls, lock, state }
    }
}

/// Which part of the configuration is planned.
#[derive(Args, Clone)]
#[command(next_help_heading = PLANNING_HEADING)]
pub struct TargetFlags {
    /// Plan only this resource or module and what it depends on; repeatable, and * matches within a name or any key
    #[arg(long, value_name = "ADDRESS")]
    target: Vec<String>,
    /// Read -target addresses from FILE, one on each line
    #[arg(long, value_name = "FILE")]
    target_file: Vec<PathBuf>,
    /// Leave out this resource or module and what depends on it; repeatable, and takes * as -target does
    #[arg(long, value_name = "ADDRESS")]
    exclude: Vec<String>,
    /// Read -exclude addresses from FILE, one on each line
    #[arg(long, value_name = "FILE")]
    exclude_file: Vec<PathBuf>,
}

/// What is planned.
#[derive(Args, Clone)]
#[command(next_help_heading = PLANNING_HEADING)]
pub struct PlanningFlags {
    /// Plan to destroy every object in the state
    #[arg(long)]
    destroy: bool,
    /// Plan only to update the state from the real objects
    #[arg(long)]
    refresh_only: bool,
    /// Trust the state instead of reading the real objects
    #[arg(long, default_value_t = true)]
    refresh: bool,
    /// Read only the objects that would change; other drift goes unchecked
    #[arg(long)]
    minimal_refresh: bool,
    /// Replace this resource instance even if it needs no change; repeatable
    #[arg(long, value_name = "ADDRESS")]
    replace: Vec<String>,
    /// Run this action, and plan nothing else
    #[arg(long, value_name = "ADDRESS")]
    invoke: Vec<String>,
    /// Leave a block whose instances or provider are not known yet for a later round
    #[arg(long)]
    allow_deferral: bool,
    /// Let an instance wait only for the instances that it reads by key, and not for their whole block
    #[arg(long)]
    by_instance: bool,
    #[command(flatten)]
    targets: TargetFlags,
}

impl TargetFlags {
    pub fn options(&self, env: &Env) -> Fallible<PlanOptions> {
        let targets = patterns(env, "target", &self.target, &self.target_file)?;
        let excludes = patterns(env, "exclude", &self.exclude, &self.exclude_file)?;
        // The peers refuse the two together. Only a pattern, which they lack, needs exceptions.
        let has_pattern = targets.iter().chain(&excludes).any(Pattern::is_wild);
        if !targets.is_empty() && !excludes.is_empty() && !has_pattern {
            return Err(incompatible("-target and -exclude can be combined only when one of them has a * pattern."));
        }
        Ok(PlanOptions { targets, excludes, ..PlanOptions::default() })
    }
}

impl PlanningFlags {
    pub fn options(&self, env: &Env) -> Fallible<PlanOptions> {
        self.options_for(
            env,
            match (self.destroy, self.refresh_only) {
                (true, true) => return Err(incompatible("Give either -destroy or -refresh-only.")),
                (true, false) => PlanMode::Destroy,
                (false, true) => PlanMode::RefreshOnly,
                (false, false) => PlanMode::Normal,
            },
        )
    }

    /// For many roots, where an address is written `ROOT:ADDRESS`. `-target` chooses the roots that it names.
    /// `options` reads the flags as they are for one root.
    pub fn options_for_all(
        &self,
        roots: &Roots,
        options: impl Fn(&PlanningFlags) -> Fallible<PlanOptions>,
    ) -> Fallible<RootsPlanOptions> {
        let TargetFlags { target, target_file, exclude, exclude_file } = &self.targets;
        if !(self.invoke.is_empty() && target_file.is_empty() && exclude_file.is_empty()) {
            return Err(not_for_many("-invoke, -target-file and -exclude-file are"));
        }
        let mut bare = self.clone();
        type List = fn(&mut PlanningFlags) -> &mut Vec<String>;
        let lists: [(_, List); 3] = [
            (target, |flags| &mut flags.targets.target),
            (exclude, |flags| &mut flags.targets.exclude),
            (&self.replace, |flags| &mut flags.replace),
        ];
        lists.iter().for_each(|(_, list)| list(&mut bare).clear());
        let mut by_root = BTreeMap::new();
        for (addresses, list) in lists {
            for text in addresses {
                let unnamed = || error(format!("The address {text} names no root"), "With -all, write ROOT:ADDRESS.");
                let (root, address) = split_root(text).ok_or_else(unnamed)?;
                roots.require(root)?;
                list(by_root.entry(root).or_insert_with(|| bare.clone())).push(address.to_owned());
            }
        }
        if !target.is_empty() {
            roots.narrow(&target.iter().filter_map(|text| Some(split_root(text)?.0)).collect())?;
            by_root.keys().try_for_each(|root| roots.require(root))?;
        }
        let by_root = by_root.iter().map(|(root, flags)| Ok(((*root).to_owned(), options(flags)?)));
        Ok(RootsPlanOptions { common: options(&bare)?, by_root: by_root.collect::<Fallible<_>>()? })
    }

    pub fn is_any_given(&self) -> bool {
        [self.destroy, self.refresh_only, !self.refresh, self.minimal_refresh, self.allow_deferral].contains(&true)
            || self.shapes_the_steps()
    }

    pub fn shapes_the_steps(&self) -> bool {
        let TargetFlags { target, target_file, exclude, exclude_file } = &self.targets;
        [&self.replace, &self.invoke, target, exclude].iter().any(|addresses| !addresses.is_empty())
            || self.by_instance
            || [target_file, exclude_file].iter().any(|files| !files.is_empty())
    }

    /// For the `destroy` command, whose mode is fixed.
    pub fn destroy_options(&self, env: &Env) -> Fallible<PlanOptions> {
        if self.destroy || self.refresh_only {
            return Err(incompatible("The destroy command takes neither -destroy nor -refresh-only."));
        }
        self.options_for(env, PlanMode::Destroy)
    }

    fn options_for(&self, env: &Env, mode: PlanMode) -> Fallible<PlanOptions> {
        let options = PlanOptions {
            mode,
            skip_refresh: !self.refresh,
            minimal_refresh: self.minimal_refresh,
            replace: self.replace.iter().map(|text| replace_address(text)).collect::<Fallible<_>>()?,
            invoke: self.invoke.clone(),
            allow_deferral: self.allow_deferral,
            by_instance: self.by_instance,
            ..self.targets.options(env)?
        };
        let conflicts = [
            (self.refresh_only && !self.refresh, "-refresh-only with -refresh=false leaves nothing to do."),
            (self.minimal_refresh && !self.refresh, "Give either -minimal-refresh or -refresh=false."),
            (self.minimal_refresh && mode != PlanMode::Normal, "-minimal-refresh is only for a normal plan."),
            (!self.replace.is_empty() && mode != PlanMode::Normal, "-replace is only for a normal plan."),
            (
                !self.invoke.is_empty() && (!options.excludes.is_empty() || mode == PlanMode::Destroy),
                "-invoke cannot be given with -exclude or -destroy.",
            ),
        ];
        conflicts.iter().find(|(applies, _)| *applies).map_or(Ok(options), |(_, detail)| Err(incompatible(detail)))
    }
}

fn incompatible(detail: &str) -> Diagnostics {
    error("Incompatible options", detail)
}

fn replace_address(text: &str) -> Fallible<ResourceInstance> {
    let summary = format!("Invalid -replace address {text:?}");
    let addr: ResourceInstance = text.parse().or_error(&summary)?;
    if addr.mode() == Mode::Managed {
        Ok(addr)
    } else {
        Err(error(summary, "Only a managed resource can be replaced."))
    }
}

fn patterns(env: &Env, flag: &str, addresses: &[String], files: &[PathBuf]) -> Fallible<Vec<Pattern>> {
    let mut errors = Diagnostics::new();
    let mut found: Vec<_> = addresses.iter().filter_map(|text| errors.collect(pattern(flag, text))).collect();
    for path in files {
        let name = path.display().to_string();
        let file = SourceFile::decode(&name, &std::fs::read(env.path(path)).or_error(format!("Cannot read {name}"))?)?;
        let (mut start, mut is_empty) = (0, true);
        for line in file.text.split_inclusive('\n') {
            let span = Span::new(&file, start, start + line.trim_end().len() as u32);
            start += line.len() as u32;
            if !line.trim().is_empty() && !line.trim().starts_with('#') {
                is_empty = false;
                found.extend(errors.collect(pattern(flag, line.trim()).map_err(|error| error.at(&span))));
            }
        }
        if is_empty {
            let detail = format!("{name} has no address. To plan without it, leave out -{flag}-file.");
            errors.push(Diagnostic::error(format!("Empty {flag} file"), detail));
        }
    }
    errors.into_result(found)
}

fn pattern(flag: &str, text: &str) -> Result<Pattern, Diagnostic> {
    text.parse::<Pattern>().map_err(|cause| Diagnostic::error(format!("Invalid {flag} {text:?}"), cause.to_string()))
}
