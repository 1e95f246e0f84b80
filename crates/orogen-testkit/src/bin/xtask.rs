//! `cargo xtask`: the project's own chores.

// This is not the product, so it may use the process's own directory and variables.
#![allow(clippy::disallowed_methods)]

use std::io;
use std::num::ParseIntError;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::{Args, Parser};
use orogen_testkit::cargo::{cargo, workspace_root};
use orogen_testkit::case::{self, Case};
use orogen_testkit::terragrunt::{self, fixtures::Verdict};
use orogen_testkit::testbed::Testbed;
use orogen_testkit::{SKIP_LOG_VARIABLE, bench, dist, emulate, generate};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Set up the peers, providers and servers that tests need, then run every test
    Test {
        /// Passed on to `cargo test`
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        args: Vec<String>,
    },
    /// Build the tests for another system, and run them under an emulator
    Emulate {
        system: emulate::System,
        /// Passed on to `cargo test`
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        args: Vec<String>,
    },
    /// Build this system's part of a release in target/dist, and try each way of installing it
    Dist,
    /// Only set up what the tests need
    Setup,
    /// Run a program with the peers, servers and linters of the test bed on PATH
    Exec {
        program: String,
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        args: Vec<String>,
    },
    /// Play or record .case files
    Cases(Cases),
    /// Draw cases from seeds, and play them beside OpenTofu
    Generate(Generate),
    /// Time a release build beside OpenTofu and Terraform
    Bench(Bench),
    /// Time a plan of 50 units beside Terragrunt with OpenTofu
    TerragruntBench {
        /// The binary under test [default: a fresh release build]
        #[arg(long)]
        bin: Option<PathBuf>,
        /// Timed runs of each tool; the median is shown
        #[arg(long, default_value_t = 3)]
        runs: usize,
    },
    /// Compare the units in Terragrunt's own fixtures with what it says of them. They run commands: cut the network off
    TerragruntFixtures {
        /// A checkout of Terragrunt's repository, at the release that the test bed has
        checkout: PathBuf,
        /// Where a copy of the fixtures and Terragrunt's answers are kept [default: target/terragrunt]
        #[arg(long, value_name = "FOLDER")]
        out: Option<PathBuf>,
        /// Print the verdict on every unit, and not only the differences
        #[arg(long)]
        verbose: bool,
    },
}

#[derive(Args)]
struct Bench {
    /// Run only the workloads whose name contains one of these
    names: Vec<String>,
    /// The binary under test [default: a fresh release build]
    #[arg(long)]
    bin: Option<PathBuf>,
    /// Timed runs of each tool; the median is shown
    #[arg(long, default_value_t = 3)]
    runs: usize,
    /// Also draw the ratios, as SVG
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Time Orogen alone, at each workload's size and at ten times that
    #[arg(long, conflicts_with = "chart")]
    growth: bool,
}

#[derive(Args)]
struct Cases {
    /// Cases, or folders of them [default: all of the project's]
    paths: Vec<PathBuf>,
    /// The binary under test [default: a fresh debug build]
    #[arg(long)]
    bin: Option<PathBuf>,
    /// Store the peer's results beside each case
    #[arg(long, conflicts_with_all = ["bin", "alternate"])]
    record: bool,
    /// Take turns with the peer in one directory
    #[arg(long)]
    alternate: bool,
    /// Keep the scratch directories
    #[arg(long)]
    keep: bool,
}

#[derive(Args)]
struct Generate {
    /// One seed, or FIRST..LAST
    #[arg(long, value_parser = seed_range, value_delimiter = ',', required = true)]
    seeds: Vec<RangeInclusive<u64>>,
    /// The binary under test [default: a fresh debug build]
    #[arg(long)]
    bin: Option<PathBuf>,
    /// Where the cases and OpenTofu's answers are kept [default: target/generated]
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
}

fn main() -> ExitCode {
    let passed = match Task::parse() {
        Task::Test { args } => test(&args),
        Task::Emulate { system, args } => emulate::test(system, &args),
        Task::Dist => release(),
        Task::Setup => setup(),
        Task::Exec { program, args } => {
            succeeds(Command::new(program).args(args).env("PATH", Testbed::locate().search_path()))
        }
        Task::Cases(cases) => cases.run(),
        Task::Generate(generate) => generate.run(),
        Task::Bench(bench) => bench.run(),
        Task::TerragruntBench { bin, runs } => terragrunt_bench(bin, runs),
        Task::TerragruntFixtures { checkout, out, verbose } => terragrunt_fixtures(&checkout, out, verbose),
    };
    match passed.inspect_err(|cause| eprintln!("error: {cause}")) {
        Ok(true) => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

fn setup() -> io::Result<bool> {
    let problems = Testbed::locate().install(build_orogen)?;
    problems.iter().for_each(|problem| eprintln!("warning: {problem}"));
    Ok(problems.is_empty())
}

fn test(args: &[String]) -> io::Result<bool> {
    // Tests whose tools are missing report that themselves.
    setup()?;
    let skips = tempfile::NamedTempFile::new()?;
    let passed = succeeds(
        cargo().args(["test", "--workspace", "--no-fail-fast"]).args(args).env(SKIP_LOG_VARIABLE, skips.path()),
    )?;
    eprint!("{}", std::fs::read_to_string(skips.path())?);
    Ok(passed)
}

fn release() -> io::Result<bool> {
    println!("The files are in {}", dist::build()?.display());
    Ok(true)
}

impl Cases {
    fn run(mut self) -> io::Result<bool> {
        if self.paths.is_empty() {
            self.paths.push(workspace_root().join("crates/orogen/tests/cases"));
        }
        let tool = match &self.bin {
            _ if self.record => None,
            Some(path) => Some(std::path::absolute(path)?),
            None => {
                build_fake_provider()?;
                Some(build_orogen()?)
            }
        };
        let (mut passed, mut failed, mut skipped) = (0, 0, 0);
        for path in self.paths.iter().flat_map(|root| case::find(root)) {
            match self.play(&path, tool.as_deref()) {
                Ok(true) => passed += 1,
                Ok(false) => skipped += 1,
                Err(failure) => {
                    println!("FAIL {}: {failure}", path.display());
                    failed += 1;
                }
            }
        }
        println!("{passed} passed, {failed} failed, {skipped} skipped");
        Ok(failed == 0 && passed > 0)
    }

    /// `false` for a case that the chosen mode does not apply to.
    fn play(&self, path: &Path, tool: Option<&Path>) -> Result<bool, String> {
        let mut case = Case::load(path)?;
        case.keep_directories = self.keep;
        match tool {
            None if case.peer.is_none() => return Ok(false),
            None => case.record()?,
            Some(_) if self.alternate && !case.can_alternate() => return Ok(false),
            Some(tool) if self.alternate => case.check_alternating(tool)?,
            Some(tool) => case.check(tool)?,
        }
        Ok(true)
    }
}

impl Generate {
    fn run(self) -> io::Result<bool> {
        let tool = self.bin.map_or_else(build_orogen, std::path::absolute)?;
        let folder = self.out.unwrap_or_else(|| workspace_root().join("target/generated"));
        let (mut agreed, mut cut_short, mut failed) = (0, 0, 0);
        for seed in self.seeds.into_iter().flatten() {
            match generate::play(seed, &tool, &folder) {
                Ok(None) => agreed += 1,
                Ok(Some(reason)) => {
                    println!("seed {seed} agreed until {reason}");
                    cut_short += 1;
                }
                Err(failure) => {
                    println!("FAIL {}: {failure}", generate::case_path(&folder, seed).display());
                    failed += 1;
                }
            }
        }
        println!("{agreed} agreed, {cut_short} agreed until a known difference, {failed} failed");
        Ok(failed == 0 && agreed + cut_short > 0)
    }
}

fn seed_range(text: &str) -> Result<RangeInclusive<u64>, ParseIntError> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    Ok(first.parse()?..=last.parse()?)
}

impl Bench {
    fn run(self) -> io::Result<bool> {
        setup()?;
        let tool = self.bin.map_or_else(|| build("release", "release"), std::path::absolute)?;
        let is_chosen = |name: &str| self.names.is_empty() || self.names.iter().any(|part| name.contains(part));
        let workloads: Vec<_> = bench::WORKLOADS.iter().filter(|workload| is_chosen(workload.name)).collect();
        if workloads.is_empty() {
            return Err(io::Error::other("no workload has such a name"));
        }
        if self.growth {
            println!("{}", bench::GROWTH_HEADER);
            for workload in workloads {
                println!("{}", bench::growth(&tool, workload, self.runs).map_err(io::Error::other)?);
            }
            return Ok(true);
        }
        let mut rows = Vec::new();
        println!("{}", bench::TABLE_HEADER);
        for workload in workloads {
            rows.push(
                bench::compare(&tool, workload, self.runs)
                    .inspect(|row| println!("{row}"))
                    .map_err(io::Error::other)?,
            );
        }
        self.chart.map_or(Ok(()), |path| std::fs::write(path, bench::chart(&rows)))?;
        Ok(true)
    }
}

fn terragrunt_bench(bin: Option<PathBuf>, runs: usize) -> io::Result<bool> {
    setup()?;
    let tool = bin.map_or_else(|| build("release", "release"), std::path::absolute)?;
    println!("{}", terragrunt::bench::compare(&tool, runs).map_err(io::Error::other)?);
    Ok(true)
}

fn terragrunt_fixtures(checkout: &Path, out: Option<PathBuf>, verbose: bool) -> io::Result<bool> {
    let work = out.unwrap_or_else(|| workspace_root().join("target/terragrunt"));
    let mut counts = std::collections::BTreeMap::<Verdict, usize>::new();
    for (unit, (verdict, reason)) in terragrunt::fixtures::compare(checkout, &work)? {
        *counts.entry(verdict).or_default() += 1;
        if verbose || verdict == Verdict::Different {
            println!("{verdict:?} {unit} {reason}");
        }
    }
    counts.iter().for_each(|(verdict, count)| println!("{count:5} {verdict:?}"));
    Ok(counts.contains_key(&Verdict::Equal) && !counts.contains_key(&Verdict::Different))
}

fn build_orogen() -> io::Result<PathBuf> {
    build("dev", "debug")
}

fn build_fake_provider() -> io::Result<()> {
    if !succeeds(cargo().args(["build", "--quiet", "--bin", "terraform-provider-fake"]))? {
        return Err(io::Error::other("the fake plugin did not build"));
    }
    Ok(())
}

fn build(profile: &str, folder: &str) -> io::Result<PathBuf> {
    if !succeeds(cargo().args(["build", "--quiet", "--bin", "orogen", "--profile", profile]))? {
        return Err(io::Error::other("orogen did not build"));
    }
    Ok(std::env::current_exe()?.with_file_name(format!("../{folder}/orogen{}", std::env::consts::EXE_SUFFIX)))
}

fn succeeds(command: &mut Command) -> io::Result<bool> {
    Ok(command.status()?.success())
}
