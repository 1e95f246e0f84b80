//! Text, JSON, Markdown and HTML views of plans, states, events and diagnostics.
