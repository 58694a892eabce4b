//! `lock --list` and `grant --list`.

use std::io::Write;

use jiff::Timestamp;
use serde_json::{Value, json};
use sup_io::text::Printable;
use sup_model::overrides::{Effect, Override};

use crate::context::{Context, print, print_json};
use crate::error::Error;

pub fn list(is_listed: fn(&Effect) -> bool, is_json: bool, context: &Context) -> Result<(), Error> {
    let (all, now) = (context.store.overrides()?, sup_engine::now());
    let mut listed = Vec::from_iter(
        all.iter()
            .filter(|it| is_listed(&it.effect) && it.holds_at(now)),
    );
    listed.sort_by_key(|it| (&it.name, it.is_inherited));
    match is_json {
        true => {
            print_json(|out| writeln!(out, "{}", Value::from_iter(listed.into_iter().map(object))))
        }
        false => print(|out| {
            listed
                .iter()
                .try_for_each(|it| writeln!(out, "{}", line(it)))
        }),
    }
}

fn time(second: i64) -> String {
    Timestamp::from_second(second)
        .unwrap_or(Timestamp::MAX)
        .to_string()
}

fn line(it: &Override) -> String {
    let mut parts = vec![match &it.effect {
        Effect::Lock { ends_work: false } => "locked".into(),
        Effect::Lock { ends_work: true } => "locked with --end".into(),
        Effect::Disabled => "parked ahead of the guard, as disabled in the source".into(),
        Effect::Grant { sudo, nodes } => format!(
            "{} on {}",
            if *sudo { "login and sudo" } else { "login" },
            nodes
                .as_ref()
                .map_or("all nodes".into(), ToString::to_string)
        ),
    }];
    parts.push(format!("since {}", time(it.since)));
    parts.extend(it.until.map(|until| format!("until {}", time(until))));
    parts.extend((!it.by.is_empty()).then(|| format!("by {}", Printable(&it.by))));
    parts.extend(it.is_inherited.then(|| "from the publisher".into()));
    parts.extend((!it.reason.is_empty()).then(|| format!("reason: {}", Printable(&it.reason))));
    format!(
        "{} (uid {}): {}",
        Printable(&it.name),
        it.uid,
        parts.join(", ")
    )
}

fn object(it: &Override) -> Value {
    let (kind, sudo, nodes) = match &it.effect {
        Effect::Lock { .. } => ("lock", false, None),
        Effect::Disabled => ("disabled", false, None),
        Effect::Grant { sudo, nodes } => ("grant", *sudo, nodes.as_ref()),
    };
    json!({
        "name": it.name,
        "uid": it.uid,
        "kind": kind,
        "end": it.effect == Effect::Lock { ends_work: true },
        "sudo": sudo,
        "nodes": nodes,
        "since": time(it.since),
        "until": it.until.map(time),
        "by": it.by,
        "reason": it.reason,
        "from_publisher": it.is_inherited,
    })
}
