//! `orogen cache` and `orogen cache prune`

use std::time::Duration;

use clap::Args;
use indicatif::HumanBytes;
use orogen_install::{CacheItem, cache_dir, cache_items};
use serde_json::json;

use crate::command::Run;
use crate::context::Context;
use crate::outcome::{Exit, OrError, Outcome, error};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Shows the place and size of the cache that all directories share, and each provider in it.
#[derive(Args)]
pub struct Cache {
    /// Print a JSON object
    #[arg(long)]
    json: bool,
}

impl Run for Cache {
    fn run(self, context: &Context) -> Outcome {
        let dir = cache_dir(&context.env).ok_or_else(|| error("There is no cache", "Set OROGEN_CACHE_DIR or HOME."))?;
        let (ui, items) = (&context.ui, cache_items(&context.env));
        let packages = items.iter().filter_map(|item| Some((item.package.as_ref()?, item)));
        if self.json {
            let describe =
                |(name, item): (_, &CacheItem)| json!({ "name": name, "bytes": item.bytes, "unused_days": days(item) });
            let packages: Vec<_> = packages.map(describe).collect();
            ui.line(json!({ "path": dir.display().to_string(), "bytes": size(&items), "packages": packages }));
            return Ok(Exit::SUCCESS);
        }
        ui.line(format_args!("{} in {}", HumanBytes(size(&items)), dir.display()));
        for (name, item) in packages {
            let used = match days(item) {
                0 => "used today".to_owned(),
                1 => "unused for a day".to_owned(),
                days => format!("unused for {days} days"),
            };
            ui.line(format_args!("{:>12}  {name}, {used}", HumanBytes(item.bytes).to_string()));
        }
        Ok(Exit::SUCCESS)
    }
}

/// Removes the providers and schemas that no command has used lately. A directory that linked to one needs `init` again.
#[derive(Args)]
pub struct Prune {
    /// Remove what has been unused for N days; 0 removes all
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = whole_days)]
    days: u64,
}

impl Run for Prune {
    fn run(self, context: &Context) -> Outcome {
        let mut items = cache_items(&context.env);
        items.retain(|item| days(item) >= self.days);
        for item in &items {
            item.remove().or_error("Cannot prune the cache")?;
            item.package.iter().for_each(|name| context.ui.line(format_args!("Removed {name}")));
        }
        context.ui.line(format_args!("Freed {}.", HumanBytes(size(&items))));
        Ok(Exit::SUCCESS)
    }
}

fn whole_days(text: &str) -> Result<u64, &'static str> {
    text.parse().map_err(|_| "give a whole number of days")
}

fn days(item: &CacheItem) -> u64 {
    item.unused_for.as_secs() / DAY.as_secs()
}

fn size(items: &[CacheItem]) -> u64 {
    items.iter().map(|item| item.bytes).sum()
}
