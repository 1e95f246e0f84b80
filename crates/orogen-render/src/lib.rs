//! Views of plans, states, events and diagnostics: text, JSON, Markdown and HTML. Nothing here changes anything.

mod diagnostics;
mod diff;
mod error;
mod escape;
mod events;
mod generate;
mod json;
mod phrases;
mod plan;
mod state;
mod stored;
mod style;
mod styled;
mod timings;
mod why;

pub use diagnostics::{DiagnosticsText, Grouping, diagnostics_text, validate_json};
pub use error::RenderError;
pub use events::{Account, Fates, Log, Progress, Stream, Tally};
pub use generate::{generate_config, generate_listed_config};
pub use json::{
    config_json, instance_json, module_json, outputs_json, plan_json, roots_json, schemas_json, state_json,
};
pub use plan::{
    PENDING_TITLE, Vacancy, drift_json, drift_markdown, drift_text, mismatch_text, move_command, pending_advice,
    pending_line, pending_list, pending_text, plan_html, plan_markdown, plan_remarks, plan_summary, plan_text,
    shell_word, symbols_help,
};
pub use state::{instance_text, outputs_text, state_text};
pub use style::{Style, rule};
pub use timings::{timings_text, timings_trace};
pub use why::{Explanation, RootCauses, Subject};
