//! Times Orogen beside both peers, and checks every answer. Memory is read from `/proc`, so it is 0 off Linux.

mod chart;
mod workloads;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

pub use chart::chart;
pub use workloads::{WORKLOADS, Workload};

use crate::Sandbox;
use crate::testbed::Testbed;
use workloads::Job;

const STATE: &str = "terraform.tfstate";

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    /// The peak of the tool's own process, without its providers.
    pub mebibytes: f64,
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
        self.costs.iter().try_for_each(|cost| write!(f, " {:.3} s, {:.0} MiB |", cost.seconds, cost.mebibytes))?;
        write!(f, " {:.1}x |", self.ratio())
    }
}

/// The median of `runs` for each tool. Orogen's caches are warm, as they are after a user's first command.
pub fn compare(orogen: &Path, workload: &Workload, runs: usize) -> Result<Row, String> {
    let peer = |name| Testbed::locate().tool(name).ok_or(format!("{name} is missing: run `cargo xtask setup`"));
    let tools: [PathBuf; 3] = [orogen.to_owned(), peer("tofu")?, peer("terraform")?];
    let job = (workload.build)(workload.size);
    let sandboxes = tools.map(|tool| {
        let sandbox = Sandbox::new(tool);
        job.files.iter().for_each(|(name, text)| _ = sandbox.write(name, text));
        sandbox.run(&["init"]).succeeds();
        sandbox
    });
    let state = job.applied.then(|| {
        sandboxes[0].run(&["apply", "-auto-approve"]).succeeds();
        sandboxes[0].read(STATE)
    });
    sandboxes[0].run(&["validate"]);
    let mut costs = Vec::new();
    for sandbox in &sandboxes {
        let mut samples =
            (0..runs.max(1)).map(|_| measure(sandbox, &job, state.as_deref())).collect::<Result<Vec<_>, _>>()?;
        samples.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        costs.push(samples[samples.len() / 2]);
    }
    Ok(Row { name: workload.name, size: workload.size, costs })
}

fn measure(sandbox: &Sandbox, job: &Job, state: Option<&str>) -> Result<Cost, String> {
    let describe = |cause: std::io::Error| cause.to_string();
    for stale in [STATE, "terraform.tfstate.backup"] {
        let _ = fs::remove_file(sandbox.path(stale));
    }
    state.inspect(|state| _ = sandbox.write(STATE, state));
    let output = fs::File::create(sandbox.path("output")).map_err(describe)?;
    let mut command = sandbox.tool(job.args);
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
    if !status.map_err(describe)?.success() || !sandbox.read("output").contains(&job.answer) {
        return Err(format!("{} failed, or did not say {:?}", command.get_program().display(), job.answer));
    }
    Ok(Cost { seconds: elapsed.as_secs_f64(), mebibytes })
}

fn peak_mebibytes(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes: f64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes / 1024.0)
}
