//! An installation's progress, as lines, JSON messages and, on a terminal, a bar for each download.

use std::io::{self, IsTerminal};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use orogen_addr::Dialect;
use orogen_install::{Event, Reporter};
use serde_json::json;

use crate::ui::{Ui, in_automation};
use crate::workdir::Workdir;

pub struct Progress<'a> {
    ui: &'a Ui,
    bars: Option<MultiProgress>,
}

impl<'a> Progress<'a> {
    pub fn new(ui: &'a Ui) -> Progress<'a> {
        let is_watched = ui.shows_text() && io::stdout().is_terminal() && !in_automation();
        Progress { ui, bars: is_watched.then(MultiProgress::new) }
    }
}

impl Reporter for Progress<'_> {
    fn event(&self, event: Event) {
        let show = || {
            let text = event.to_string();
            self.ui.line(&text);
            self.ui.json(|stream| stream.log(&text));
            self.ui.flush();
        };
        self.bars.as_ref().map_or_else(show, |bars| bars.suspend(show));
    }

    fn transfer(&self, name: &str, size: Option<u64>) -> Box<dyn Fn(u64) + '_> {
        let Some(bars) = &self.bars else { return Box::new(|_| ()) };
        let template =
            if size.is_some() { "  {msg:32!} [{bar:24}] {bytes} of {total_bytes}" } else { "  {msg:32!} {bytes}" };
        let style = ProgressStyle::with_template(template)
            .unwrap_or_else(|_| ProgressStyle::default_bar())
            .progress_chars("=> ");
        let bar = ProgressBar::new(size.unwrap_or_default()).with_style(style).with_message(name.to_owned());
        let bar = bars.add(bar.with_finish(ProgressFinish::AndClear));
        Box::new(move |received| bar.set_position(received))
    }
}

/// A paragraph of `init`'s output. `code` names it in the JSON stream.
pub fn announce(workdir: &Workdir, style: anstyle::Style, code: &str, text: &str) {
    let ui = &workdir.context.ui;
    ui.line(format_args!("\n{}", ui.paint(style, text)));
    let kind = if workdir.dialect == Dialect::Terraform { "init_output" } else { "output" };
    ui.json(|stream| stream.message("info", kind, text, json!({ "message_code": code })));
    ui.flush();
}
