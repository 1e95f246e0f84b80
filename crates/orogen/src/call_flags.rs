//! The flags that limit provider calls, and time them.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use orogen_project::{Parallelism, RootOptions};

use crate::context::Context;

#[derive(Args)]
pub struct CallFlags {
    /// The most provider calls and provisioners to run at once; 10 if omitted
    #[arg(long, value_name = "N")]
    parallelism: Option<NonZeroUsize>,
    /// A limit of its own for one provider, in each root; repeatable
    #[arg(long, value_name = "NAME=N", value_parser = parse_limit)]
    provider_parallelism: Vec<(String, usize)>,
    /// Say at the end where the time went
    #[arg(long)]
    timings: bool,
    /// Write every call to FILE, as a trace that Perfetto opens
    #[arg(long, value_name = "FILE")]
    timings_trace: Option<PathBuf>,
}

impl CallFlags {
    pub fn added_to(&self, context: &Context, options: RootOptions) -> RootOptions {
        let by_provider = self.provider_parallelism.iter().cloned().collect();
        let parallelism = Parallelism { total: self.parallelism.map(NonZeroUsize::get), by_provider };
        RootOptions { parallelism, timings: context.ui.time(self.timings, self.timings_trace.as_deref()), ..options }
    }
}

fn parse_limit(text: &str) -> Result<(String, usize), &'static str> {
    let parsed = text.split_once('=').and_then(|(name, limit)| Some((name, limit.parse::<NonZeroUsize>().ok()?)));
    match parsed {
        Some((name, _)) if name.contains('.') && !name.contains('/') => Err("a provider's aliases share one limit"),
        Some((name, limit)) if !name.is_empty() => Ok((name.to_owned(), limit.get())),
        _ => Err("expected a provider's name and a number above 0, such as aws=50"),
    }
}
