//! Says at the end of a command where its time went.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use orogen_plan::timings::Timings;
use orogen_render::Style;
use orogen_syntax::Diagnostic;

use super::{Ui, to_stderr};

pub struct Timed {
    timings: Arc<Timings>,
    wants_report: bool,
    trace: Option<PathBuf>,
}

impl Ui {
    /// Where the roots are to note their waits, if anybody asks.
    pub fn time(&self, wants_report: bool, trace: Option<&Path>) -> Option<Arc<Timings>> {
        let timed = || Timed { timings: Arc::default(), wants_report, trace: trace.map(Path::to_owned) };
        (wants_report || trace.is_some()).then(|| Arc::clone(&self.timed.get_or_init(timed).timings))
    }

    /// The report goes to standard error, so that it spoils no document. A lost trace fails no apply.
    pub(super) fn report_timings(&self) {
        let Some(Timed { timings, wants_report, trace }) = self.timed.get() else { return };
        self.flush();
        timings.with_records(|records| {
            if *wants_report {
                let style = Style { color: self.color_on_stderr, ..self.style() };
                to_stderr(&orogen_render::timings_text(records, timings.began, &style));
            }
            let Some(path) = trace else { return };
            let file = std::fs::File::create(self.dir.join(path));
            let written = file.and_then(|mut file| orogen_render::timings_trace(&mut file, records, timings.began));
            if let Err(cause) = written {
                self.warn(Diagnostic::warning(format!("Cannot write {}", path.display()), format!("{cause}.")));
            }
        })
    }
}
