use std::io::{self, Write};

use serde_json::{Map, Value, json};
use sup_config::{Effective, EffectiveKey, Provenance};
use tracing::warn;

use crate::context::{Context, print_json};
use crate::error::Error;

/// Where the comments start, unless a setting is longer.
const COMMENT_COLUMN: usize = 44;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print one JSON object in place of TOML
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<(), Error> {
    let config = context.load_own_config()?;
    let defaults = config.kept_defaults(&context.store);
    if config.follows_snapshots() && defaults.is_none() {
        warn!("the cluster's defaults are not shown. Run this as root, after a sync");
    }
    let settings = config.effective(defaults.as_deref())?;
    match arguments {
        Arguments { json: true } => print_json(|out| writeln!(out, "{:#}", as_json(&settings))),
        _ => context.say(|out| write_toml(&settings, out)),
    }
}

fn write_toml(settings: &Effective, out: &mut impl Write) -> io::Result<()> {
    for (position, section) in settings.sections().enumerate() {
        let gap = if position == 0 { "" } else { "\n" };
        writeln!(out, "{gap}[{}]", section.name)?;
        for key in &section.keys {
            writeln!(out, "{:COMMENT_COLUMN$} # {}", setting(key), comment(key))?;
        }
    }
    Ok(())
}

fn setting(key: &EffectiveKey) -> String {
    let name = &key.name;
    match (&key.value, &key.provenance) {
        (None, _) => format!("# {name}"),
        (Some(value), Provenance::Implied) => on_one_line(&format!("# {name} = {value}")),
        (Some(value), _) => format!("{name} = {value}"),
    }
}

fn comment(key: &EffectiveKey) -> String {
    let origin = match &key.provenance {
        Provenance::Unset => "not set".into(),
        Provenance::Default => "default".into(),
        Provenance::Implied => "default; stricter if written out".into(),
        Provenance::Cluster => "the cluster's default".into(),
        Provenance::File(place) => on_one_line(&place.to_string()),
    };
    if let Some(default) = &key.overrides {
        let default = default
            .as_ref()
            .map_or("sets none".into(), |it| format!("has {it}"));
        return on_one_line(&format!("{origin}; overridden, the cluster {default}"));
    }
    if key.hides_secret {
        return format!("{origin}; what may be secret is not shown");
    }
    origin
}

/// A line break, as a file's name can hold, would end the comment.
fn on_one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn as_json(settings: &Effective) -> Value {
    let mut all = Map::new();
    for section in settings.sections() {
        for key in &section.keys {
            let (origin, place) = match &key.provenance {
                Provenance::Unset => ("unset", None),
                Provenance::Default | Provenance::Implied => ("default", None),
                Provenance::Cluster => ("cluster", None),
                Provenance::File(place) => ("file", Some(place)),
            };
            let described = json!({
                "value": key.value,
                "origin": origin,
                "file": place.map(|place| place.file.to_string_lossy()),
                "line": place.and_then(|place| place.line),
                "option": place.and_then(|place| place.option.as_deref()),
                "hides_secret": key.hides_secret,
                "overridden": key.overrides.is_some(),
                "cluster_default": key.overrides.as_ref().and_then(Option::as_ref),
            });
            all.insert(format!("{}.{}", section.name, key.name), described);
        }
    }
    all.into()
}
