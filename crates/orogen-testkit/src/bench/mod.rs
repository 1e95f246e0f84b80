//! Times Orogen beside both peers, and checks every answer. Memory is read from `/proc`, so it is 0 off Linux.

mod chart;
mod slow_api;
mod workloads;

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

pub use chart::chart;
pub use workloads::{WORKLOADS, Workload};

use crate::Sandbox;
use crate::testbed::Testbed;
use workloads::Job;

const STATE: &str = "terraform.tfstate";
const MOST_INSTANCES_OF_A_BLOCK: usize = 1_000_000;

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    /// The peak of the tool's own process, without its providers.
    pub mebibytes: f64,
}

impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.3} s, {:.0} MiB", self.seconds, self.mebibytes)
    }
}

pub struct Row {
    pub name: &'static str,
    pub size: usize,
    /// Orogen's, then each peer's.
    pub costs: Vec<Cost>,
}

impl Row {
    /// The faster peer's time over Orogen's.
    pub fn ratio(&self) -> f64 {
        self.costs[1..].iter().map(|peer| peer.seconds).fold(f64::INFINITY, f64::min) / self.costs[0].seconds
    }
}

pub const TABLE_HEADER: &str = "| Workload | Size | Orogen | OpenTofu | Terraform | Ratio |\n|---|--:|--:|--:|--:|--:|";

impl std::fmt::Display for Row {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "| {} | {} |", self.name, self.size)?;
        self.costs.iter().try_for_each(|cost| write!(f, " {cost} |"))?;
        write!(f, " {:.1}x |", self.ratio())
    }
}

pub const GROWTH_HEADER: &str = "| Workload | Size | Orogen | Time grew | Memory grew |\n|---|--:|--:|--:|--:|";

/// A row of a table: Orogen alone at ten times the workload's size, against a tenth of that.
pub fn growth(orogen: &Path, workload: &Workload, runs: usize) -> Result<String, String> {
    let size = (10 * workload.size).min(MOST_INSTANCES_OF_A_BLOCK);
    let jobs = [size / 10, size].map(workload.build);
    let trials = jobs.each_ref().map(|job| {
        let sandbox = prepare(orogen, job, false);
        Trial { state: warm_up(&sandbox, job), sandbox, job, is_peer: false }
    });
    let [small, large] = medians(&trials, runs)?;
    let (time, memory) = (large.seconds / small.seconds, large.mebibytes / small.mebibytes);
    Ok(format!("| {} | {size} | {large} | {time:.1}x | {memory:.1}x |", workload.name))
}

pub fn compare(orogen: &Path, workload: &Workload, runs: usize) -> Result<Row, String> {
    let peer = |name| Testbed::locate().tool(name).ok_or(format!("{name} is missing: run `cargo xtask setup`"));
    let job = &(workload.build)(workload.size);
    let tools = [(orogen, false), (&peer("tofu")?, true), (&peer("terraform")?, true)];
    let sandboxes = tools.map(|(tool, is_peer)| (prepare(tool, job, is_peer), is_peer));
    let state = warm_up(&sandboxes[0].0, job);
    let mut trials = sandboxes.map(|(sandbox, is_peer)| Trial { sandbox, job, state: state.clone(), is_peer });
    trials[2].state = state.map(|state| state.replace("registry.opentofu.org", "registry.terraform.io"));
    Ok(Row { name: workload.name, size: workload.size, costs: medians(&trials, runs)?.into() })
}

/// One tool at one job, and the state that each run starts from.
struct Trial<'j> {
    sandbox: Sandbox,
    job: &'j Job,
    state: Option<String>,
    is_peer: bool,
}

fn prepare(tool: &Path, job: &Job, is_peer: bool) -> Sandbox {
    let sandbox = Sandbox::new(tool.to_owned());
    job.files.iter().for_each(|(name, text)| _ = sandbox.write(name, text));
    match job.roots.is_empty() {
        true => _ = sandbox.run(&["init"]).succeeds(),
        false if is_peer => {
            job.roots.iter().for_each(|root| _ = sandbox.run(&[&format!("-chdir={root}"), "init"]).succeeds())
        }
        false => _ = sandbox.run(&["init", "-all"]).succeeds(),
    }
    sandbox
}

/// Fills Orogen's caches, as a user's first command does, and returns the state that the job starts from.
fn warm_up(orogen: &Sandbox, job: &Job) -> Option<String> {
    orogen.run(if job.roots.is_empty() { &["validate"] } else { &["validate", "-all"] });
    job.applied.then(|| {
        orogen.run(&["apply", "-auto-approve"]).succeeds();
        orogen.read(STATE)
    })
}

/// The trials take turns, so that a machine whose speed drifts treats them alike.
fn medians<const N: usize>(trials: &[Trial; N], runs: usize) -> Result<[Cost; N], String> {
    let mut samples = [const { Vec::new() }; N];
    for _ in 0..runs.max(1) {
        for (trial, samples) in trials.iter().zip(&mut samples) {
            samples.push(measure(trial)?);
        }
    }
    Ok(samples.map(|mut samples| {
        samples.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        samples[samples.len() / 2]
    }))
}

fn measure(Trial { sandbox, job, state, is_peer }: &Trial) -> Result<Cost, String> {
    for stale in [STATE, "terraform.tfstate.backup"] {
        let _ = fs::remove_file(sandbox.path(stale));
    }
    state.as_ref().inspect(|state| _ = sandbox.write(STATE, state));
    if *is_peer && !job.roots.is_empty() {
        return measure_each_root(sandbox, job);
    }
    let mut command = sandbox.tool(job.args);
    command.args(if *is_peer { &[] } else { job.own_args });
    if !job.cold {
        return time(command, &sandbox.path("output"), &job.answer);
    }
    let (cache, mut init) = (sandbox.path("cache"), sandbox.tool(&["init"]));
    let _ = (fs::remove_dir_all(&cache), fs::remove_dir_all(sandbox.path(".terraform")));
    let _ = fs::remove_file(sandbox.path(".terraform.lock.hcl"));
    init.env("OROGEN_CACHE_DIR", &cache);
    command.env("OROGEN_CACHE_DIR", &cache);
    let init = time(init, &sandbox.path("output"), "initialized")?;
    let then = time(command, &sandbox.path("output"), &job.answer)?;
    Ok(Cost { seconds: init.seconds + then.seconds, mebibytes: init.mebibytes.max(then.mebibytes) })
}

/// One root to a core. The memory is that of the largest process on each core, added up.
fn measure_each_root(sandbox: &Sandbox, job: &Job) -> Result<Cost, String> {
    let in_turn = |roots: &[String]| {
        roots.iter().try_fold(0.0_f64, |peak, root| {
            let mut command = sandbox.tool(&[&format!("-chdir={root}")]);
            command.args(job.args);
            time(command, &sandbox.path(root).join("output"), &job.answer).map(|cost| peak.max(cost.mebibytes))
        })
    };
    let (began, cores) = (Instant::now(), std::thread::available_parallelism().map_or(1, usize::from));
    let mebibytes = std::thread::scope(|scope| {
        let shares = job.roots.chunks(job.roots.len().div_ceil(cores));
        let threads: Vec<_> = shares.map(|roots| scope.spawn(move || in_turn(roots))).collect();
        threads.into_iter().map(|thread| thread.join().map_err(|_| "a run panicked")?).sum::<Result<f64, String>>()
    })?;
    Ok(Cost { seconds: began.elapsed().as_secs_f64(), mebibytes })
}

/// Runs a command that must succeed, and write `answer` among its output, which goes to `log`.
fn time(mut command: Command, log: &Path, answer: &str) -> Result<Cost, String> {
    let describe = |cause: std::io::Error| cause.to_string();
    let output = fs::File::create(log).map_err(describe)?;
    command.stdout(output.try_clone().map_err(describe)?).stderr(output);

    let began = Instant::now();
    let mut child = command.spawn().map_err(describe)?;
    let (process, (sender, ended)) = (child.id(), channel());
    std::thread::spawn(move || sender.send((child.wait(), began.elapsed())));
    let mut mebibytes = 0.0;
    let (status, elapsed) = loop {
        mebibytes = peak_mebibytes(process).unwrap_or(mebibytes);
        match ended.recv_timeout((began.elapsed() / 20).min(Duration::from_millis(20))) {
            Err(RecvTimeoutError::Timeout) => {}
            end => break end.map_err(|cause| cause.to_string())?,
        }
    };
    if !status.map_err(describe)?.success() || !fs::read_to_string(log).map_err(describe)?.contains(answer) {
        return Err(format!("{} failed, or did not say {answer:?}", command.get_program().display()));
    }
    Ok(Cost { seconds: elapsed.as_secs_f64(), mebibytes })
}

fn peak_mebibytes(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes: f64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes / 1024.0)
}
