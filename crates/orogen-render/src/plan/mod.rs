//! The plan, for people: in full, as a summary, as Markdown and as a page.

mod actions;
mod chain;
mod change;
mod html;
mod markdown;
mod overview;
mod page;
mod pending;
mod summary;
mod symbols;
mod text;
mod totals;
mod why;

pub use chain::Explanation;
pub use markdown::plan_markdown;
pub use page::plan_html;
pub use pending::{PENDING_TITLE, Vacancy, pending_advice, pending_line, pending_list, pending_text, shell_word};
pub use summary::plan_summary;
pub use symbols::symbols_help;
pub use text::plan_text;
pub(crate) use totals::{Totals, is_shown};
pub use why::move_command;
