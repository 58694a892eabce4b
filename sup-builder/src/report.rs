//! What `sync` prints on standard output, for people and as JSON.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde_json::{Value, json};
use sup_cache::Counts;
use sup_engine::{Extent, Run, RunError, TargetReport, Verdict};
use sup_io::text::{counted, some_of};
use sup_model::findings::{Finding, Kind};
use sup_policy::plan::{Changes, Plan};
use tracing::warn;

use crate::escaping::safe_text;

/// A real run lists its changes up to this many, which keeps a log readable.
const MOST_LISTED: usize = 20;

pub fn write_text(run: &Run, lists_all: bool, out: &mut impl Write) -> io::Result<()> {
    let tables = tables(&run.plan);
    let changes: usize = tables
        .iter()
        .flat_map(|table| lists(table.2))
        .map(|list| list.1.len())
        .sum();
    if lists_all || changes <= MOST_LISTED {
        write_plan(&run.plan, out)?;
    }
    if lists_all {
        for finding in &run.findings {
            writeln!(
                out,
                "{} {finding}",
                if finding.is_refusal() { '!' } else { '?' }
            )?;
        }
    }

    write_targets(&run.targets, lists_all, out)?;

    let refused = |kind| {
        run.findings
            .iter()
            .filter(|it| it.is_refusal() && it.kind == kind)
            .count()
    };
    for (kind, _, changes) in tables {
        let [added, changed, removed] = lists(changes).map(|(_, list)| list.len());
        let (label, refused) = (format!("{}s:", kind.noun()), refused(kind));
        let is_unused = match kind {
            Kind::Netgroup => run.totals.netgroups + removed + refused == 0,
            Kind::Row(_) => added + changed + removed + refused == 0,
            _ => false,
        };
        if is_unused {
            continue;
        }
        writeln!(
            out,
            "{label:7} {added} added, {changed} changed, {removed} removed, {refused} refused"
        )?;
    }
    if refused(Kind::Line) > 0 {
        writeln!(out, "lines:  {} refused", refused(Kind::Line))?;
    }
    if run.read == Some(Extent::Changes) {
        writeln!(out, "Read only what has changed in the source.")?;
    }
    let totals = describe(&run.totals);
    match run.verdict {
        Verdict::Published => writeln!(out, "Published {totals}."),
        Verdict::Unchanged => writeln!(out, "No change: {totals}."),
        Verdict::DryRun => writeln!(out, "Dry run: would publish {totals}."),
        Verdict::StoppedByGuard if !run.parked.is_empty() => {
            let verb = if lists_all {
                "A sync would park"
            } else {
                "Parked"
            };
            writeln!(
                out,
                "{verb} {}, and nothing else is published.",
                some_of(&run.parked)
            )
        }
        Verdict::StoppedByStrict | Verdict::StoppedByGuard => {
            writeln!(out, "Nothing was published.")
        }
    }
}

pub fn write_plan(plan: &Plan, out: &mut impl Write) -> io::Result<()> {
    (tables(plan).into_iter())
        .try_for_each(|(kind, id_name, changes)| write_changes(kind, id_name, changes, out))
}

pub fn write_targets(
    targets: &[TargetReport],
    lists_all: bool,
    out: &mut impl Write,
) -> io::Result<()> {
    let most = if lists_all { usize::MAX } else { MOST_LISTED };
    for TargetReport { name, changes, .. } in targets {
        for change in changes.iter().take(most) {
            writeln!(out, "> {name}: {}", safe_text(change))?;
        }
        if changes.len() > most {
            writeln!(
                out,
                "> {name}: and {}",
                counted(changes.len() - most, "more change")
            )?;
        }
    }
    Ok(())
}

pub fn warn_of_targets(targets: &[TargetReport]) {
    let warnings = targets.iter().flat_map(|target| &target.warnings);
    warnings.for_each(|warning| warn!("{warning}"));
}

fn tables(plan: &Plan) -> Vec<(Kind, &'static str, &Changes)> {
    let mut all = vec![
        (Kind::User, "uid", &plan.users),
        (Kind::Group, "gid", &plan.groups),
        (Kind::Netgroup, "", &plan.netgroups),
    ];
    all.extend(
        plan.of_tables()
            .map(|(table, changes)| (Kind::Row(table), "", changes)),
    );
    all
}

fn lists(changes: &Changes) -> [(char, &[sup_policy::plan::Change]); 3] {
    [
        ('+', &changes.added),
        ('~', &changes.changed),
        ('-', &changes.removed),
    ]
}

fn write_changes(
    kind: Kind,
    id_name: &str,
    changes: &Changes,
    out: &mut impl Write,
) -> io::Result<()> {
    for (sign, list) in lists(changes) {
        for change in list {
            write!(out, "{sign} {} {}", kind.noun(), change.name)?;
            change
                .id
                .map_or(Ok(()), |id| write!(out, " ({id_name} {id})"))?;
            match &change.summary()[..] {
                [] => writeln!(out)?,
                details => writeln!(out, ": {}", details.join(", "))?,
            }
        }
    }
    Ok(())
}

pub fn describe(counts: &Counts) -> String {
    let parked = if counts.parked > 0 {
        format!(" ({} parked)", counts.parked)
    } else {
        String::new()
    };
    format!(
        "{}{parked}, {}, {} and {}",
        counted(counts.users, "user"),
        counted(counts.groups, "group"),
        counted(counts.memberships, "membership"),
        counted(counts.keys, "key"),
    )
}

pub fn json(run: &Run) -> Value {
    let findings = |refusals: bool| -> Vec<Value> {
        let chosen = run
            .findings
            .iter()
            .filter(|finding| finding.is_refusal() == refusals);
        chosen.map(finding_json).collect()
    };
    let tables = BTreeMap::from_iter(run.plan.of_tables().map(|(it, rows)| (it.name(), rows)));
    let mut json = json!({
        "result": run.verdict.word(),
        "read": run.read,
        "users": run.plan.users,
        "groups": run.plan.groups,
        "netgroups": run.plan.netgroups,
        "tables": tables,
        "targets": run.targets.iter().map(target_json).collect::<Vec<_>>(),
        "refused": findings(true),
        "warnings": findings(false),
        "guard": run.objections.iter().map(ToString::to_string).collect::<Vec<_>>(),
        "parked_anyway": run.parked,
        "totals": totals_json(&run.totals),
    });
    if !run.sources.is_empty() {
        let sources = run.sources.iter().map(|it| {
            json!({ "name": it.name, "result": it.word(), "error": it.error, "guard": it.objections })
        });
        json["sources"] = sources.collect();
    }
    json
}

pub fn totals_json(totals: &Counts) -> Value {
    json!({
        "users": totals.users,
        "parked": totals.parked,
        "groups": totals.groups,
        "memberships": totals.memberships,
        "keys": totals.keys,
        "netgroups": totals.netgroups,
    })
}

pub fn failure_json(error: &RunError) -> Value {
    json!({ "result": error.word(), "error": error.to_string() })
}

fn target_json(target: &TargetReport) -> Value {
    let mut json = json!({
        "name": target.name,
        "changes": target.changes,
        "warnings": target.warnings,
        "error": target.error(),
    });
    if target.is_busy {
        json["busy"] = true.into();
    }
    json
}

fn finding_json(finding: &Finding) -> Value {
    json!({
        "kind": finding.kind.noun(),
        "name": finding.name,
        "origin": finding.origin.as_ref().map(ToString::to_string),
        "cause": finding.problem.cause(),
        "reason": finding.problem.to_string(),
        "remedy": finding.problem.remedy(),
    })
}
