//! The plan, for people: in full, as a summary, as Markdown and as a page.

mod actions;
mod change;
mod comment;
mod drift;
mod html;
mod markdown;
mod mismatch;
mod notes;
mod overview;
mod page;
mod pending;
mod remarks;
mod summary;
mod symbols;
mod text;
mod totals;

pub(crate) use actions::participle;
pub(crate) use change::subject;
pub use drift::{drift_json, drift_markdown, drift_text};
pub use markdown::plan_markdown;
pub use mismatch::mismatch_text;
pub(crate) use notes::UpstreamOutput;
pub use notes::move_command;
pub(crate) use overview::Impact;
pub use page::plan_html;
pub use pending::{PENDING_TITLE, Vacancy, pending_advice, pending_line, pending_list, pending_text, shell_word};
pub use remarks::plan_remarks;
pub use summary::plan_summary;
pub use symbols::symbols_help;
pub use text::plan_text;
pub(crate) use totals::Totals;
