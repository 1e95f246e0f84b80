//! The progress and results of tests, as text and as JSON messages, in the order and shape of the dialect's own.

use anstyle::AnsiColor;
use orogen_addr::Dialect;
use orogen_project::leftover_error;
use orogen_render::RenderError;
use orogen_syntax::Diagnostics;
use orogen_test::{Cleanup, Evidence, Reporter, RunReport, Status, SuiteFile};
use serde_json::{Map, Value, json};

use crate::ui::{SUCCESS, Ui};

const FAILURE: anstyle::Style = AnsiColor::Red.on_default().bold();

/// What became of one file.
pub struct FileResults {
    pub path: String,
    pub runs: Vec<RunReport>,
    /// The errors of the clean-up.
    pub cleanup: Diagnostics,
}

pub struct View<'a> {
    ui: &'a Ui,
    dialect: Dialect,
    status: Status,
    results: Vec<FileResults>,
}

impl<'a> View<'a> {
    pub fn start(ui: &'a Ui, dialect: Dialect, suite: &[SuiteFile]) -> View<'a> {
        ui.report(Diagnostics::new());
        let names = |file: &SuiteFile| file.file.runs.iter().map(|run| run.name.as_str()).collect();
        let files: Map<String, Value> = suite.iter().map(|file| (file.file.path.clone(), names(file))).collect();
        let runs = suite.iter().map(|file| file.file.runs.len()).sum();
        let text = format!("Found {} and {}", counted(suite.len(), "file"), counted(runs, "run block"));
        ui.json(|stream| stream.message("info", "test_abstract", &text, json!({ "test_abstract": files })));
        View { ui, dialect, status: Status::Pass, results: Vec::new() }
    }

    /// Lends `play` the reporter of one file.
    pub fn file(&mut self, path: &str, play: impl FnOnce(&mut dyn Reporter)) {
        let results = FileResults { path: path.to_owned(), runs: Vec::new(), cleanup: Diagnostics::new() };
        let mut file = FileView { ui: self.ui, dialect: self.dialect, results };
        file.progress("in progress", "starting");
        play(&mut file);
        if file.is_live() {
            file.show_status();
        }
        self.status = self.status.max(file.status());
        self.results.push(file.results);
    }

    /// Shows the totals.
    pub fn finish(self) -> (Status, Vec<FileResults>) {
        let count = |status| self.results.iter().flat_map(|file| &file.runs).filter(|run| run.status == status).count();
        let [passed, failed, errored, skipped] = [Status::Pass, Status::Fail, Status::Error, Status::Skip].map(count);
        let is_success = self.status == Status::Pass && !self.ui.cancel.is_raised();
        let (verdict, style) = if is_success { ("Success!", SUCCESS) } else { ("Failure!", FAILURE) };
        let skips = if skipped > 0 { format!(", {skipped} skipped") } else { String::new() };
        let totals = format!("{passed} passed, {} failed{skips}.", failed + errored);
        self.ui.line(format_args!("\n{} {totals}", self.ui.paint(style, verdict)));
        let summary = json!({ "test_summary": {
            "status": name(self.status), "passed": passed, "failed": failed, "errored": errored, "skipped": skipped,
        } });
        self.ui.json(|stream| stream.message("info", "test_summary", &format!("{verdict} {totals}"), summary));
        (self.status, self.results)
    }
}

struct FileView<'a> {
    ui: &'a Ui,
    dialect: Dialect,
    results: FileResults,
}

impl Reporter for FileView<'_> {
    fn run_started(&mut self, run: &str) {
        self.run_progress(run, "in progress", "starting");
    }

    fn run_ended(&mut self, mut report: RunReport) {
        if self.is_live() {
            self.show_run(&mut report);
        }
        self.results.runs.push(report);
    }

    fn runs_ended(&mut self) {
        self.progress("tearing down", "teardown");
        if !self.is_live() {
            self.show_status();
            let mut runs = std::mem::take(&mut self.results.runs);
            runs.iter_mut().for_each(|report| self.show_run(report));
            self.results.runs = runs;
        }
    }

    fn cleanup_started(&mut self, run: &str) {
        self.run_progress(run, "tearing down", "teardown");
    }

    fn cleanup_ended(&mut self, Cleanup { run, mut diagnostics, leftover }: Cleanup) {
        if let Some(leftover) = leftover {
            let error = leftover_error(&leftover, self.ui.style().program);
            let objects = leftover.remains.objects.iter().map(|(addr, deposed)| match deposed {
                Some(key) => json!({ "instance": addr.to_string(), "deposed_key": key }),
                None => json!({ "instance": addr.to_string() }),
            });
            let body = json!({ "failed_resources": Value::from_iter(objects) });
            self.message("error", "test_cleanup", &error.detail, Some(&run), body);
            diagnostics.push(error);
        }
        self.show_diagnostics(&run, &diagnostics);
        self.results.cleanup.extend(diagnostics.into_iter().filter(|diagnostic| diagnostic.is_error()));
    }
}

impl FileView<'_> {
    /// Terraform reports as it goes. OpenTofu heads a file's runs with its status, and so waits for them.
    fn is_live(&self) -> bool {
        self.dialect == Dialect::Terraform
    }

    fn status(&self) -> Status {
        let of_runs = self.results.runs.iter().map(|run| run.status).max().unwrap_or(Status::Pass);
        // OpenTofu passes a file whose objects could not be destroyed.
        if self.results.cleanup.is_empty() || self.dialect == Dialect::OpenTofu { of_runs } else { Status::Error }
    }

    fn progress(&self, words: &str, progress: &str) {
        if self.is_live() {
            let (path, text) = (&self.results.path, format!("{}... {words}", self.results.path));
            self.ui.line(&text);
            self.message("info", "test_file", &text, None, json!({ "path": path, "progress": progress }));
        }
    }

    fn run_progress(&self, run: &str, words: &str, progress: &str) {
        if self.is_live() {
            let body = json!({ "path": self.results.path, "run": run, "progress": progress, "elapsed": 0 });
            self.message("info", "test_run", &format!("  {run:?}... {words}"), Some(run), body);
        }
    }

    fn show_status(&self) {
        let (path, status) = (&self.results.path, self.status());
        self.ui.line(format_args!("{path}... {}", self.painted(status)));
        let body = self.completed(json!({ "path": path }), status);
        self.message("info", "test_file", &format!("{path}... {}", word(status)), None, body);
    }

    fn show_run(&self, report: &mut RunReport) {
        let (run, status) = (report.name.as_str(), report.status);
        self.ui.line(format_args!("  run {run:?}... {}", self.painted(status)));
        let body = self.completed(json!({ "path": self.results.path, "run": run }), status);
        self.message("info", "test_run", &format!("  {run:?}... {}", word(status)), Some(run), body);
        if let Some(Err(cause)) = report.evidence.take().map(|evidence| self.show_evidence(run, &evidence)) {
            report.diagnostics.push(cause.into());
        }
        self.show_diagnostics(run, &report.diagnostics);
    }

    fn show_evidence(&self, run: &str, evidence: &Evidence) -> Result<(), RenderError> {
        let (style, mut document) = (&self.ui.style(), Vec::new());
        let (subject, text) = match evidence {
            Evidence::Plan(plan, config) => {
                orogen_render::plan_json(&mut document, plan, config)?;
                ("plan", orogen_render::plan_text(&**plan, style))
            }
            Evidence::State(state, schemas) => {
                orogen_render::state_json(&mut document, Some(state), schemas, self.dialect)?;
                ("state", orogen_render::state_text(state, schemas, style)?)
            }
        };
        self.ui.line(text);
        let (kind, text) = (format!("test_{subject}"), format!("-verbose flag enabled, printing {subject}"));
        let fields = json!({ "@testfile": self.results.path, "@testrun": run });
        self.ui.json(|stream| stream.document(&kind, &text, fields, &String::from_utf8_lossy(&document)));
        self.ui.flush();
        Ok(())
    }

    fn show_diagnostics(&self, run: &str, diagnostics: &Diagnostics) {
        let all = self.ui.with_warnings(diagnostics.clone());
        let document: Value = serde_json::from_str(&orogen_render::validate_json(&all)).unwrap_or_default();
        for (diagnostic, body) in all.iter().zip(document["diagnostics"].as_array().into_iter().flatten()) {
            let (level, label) = if diagnostic.is_error() { ("error", "Error") } else { ("warn", "Warning") };
            self.message(level, "diagnostic", &format!("{label}: {}", diagnostic.summary), Some(run), body.clone());
        }
        self.ui.report_as_text(&all);
    }

    fn completed(&self, mut body: Value, status: Status) -> Value {
        body["status"] = name(status).into();
        if self.is_live() {
            body["progress"] = "complete".into();
        }
        body
    }

    /// Also sends the text so far, since a slow step may follow.
    fn message(&self, level: &str, kind: &str, text: &str, run: Option<&str>, body: Value) {
        let mut fields = json!({ "@testfile": self.results.path, kind: body });
        run.inspect(|run| fields["@testrun"] = (*run).into());
        self.ui.json(|stream| stream.message(level, kind, text, fields));
        self.ui.flush();
    }

    fn painted(&self, status: Status) -> String {
        let style = match status {
            Status::Skip => anstyle::Style::new().dimmed(),
            Status::Pass => SUCCESS,
            Status::Fail | Status::Error => FAILURE,
        };
        self.ui.paint(style, word(status))
    }
}

fn name(status: Status) -> &'static str {
    match status {
        Status::Skip => "skip",
        Status::Pass => "pass",
        Status::Fail => "fail",
        Status::Error => "error",
    }
}

/// Text does not tell an error from a failure.
fn word(status: Status) -> &'static str {
    name(status.min(Status::Fail))
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
