//! A census as text, as JSON and as metrics.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use jiff::Timestamp;
use serde_json::{Map, Value, json};
use sup_fleet::receipts::{Census, Goal, Node, State};
use sup_io::atomic_file::Draft;
use sup_io::failure::Failure;
use sup_io::text::{Printable, counted};
use sup_model::checked::HostList;
use tracing::warn;

use super::backlog::Backlog;
use crate::error::Error;
use crate::metrics::{MOST_NAMED, heading};

/// Under each state. The JSON has all.
const MOST_REASONS: usize = 10;
const NOBODY: &str = "no node has written a receipt. Set [source] receipts_url on the nodes, and \
                      check that it leads to the folder of [target.snapshot] receipts_url";

pub struct Summary<'a> {
    pub census: Census<'a>,
    pub goal: &'a Goal,
    pub backlog: &'a Backlog,
}

impl Summary<'_> {
    fn count(&self, state: State) -> usize {
        self.census.names_in(state).count()
    }

    fn hosts(&self, state: State) -> String {
        HostList::compress(self.census.names_in(state))
    }

    /// Why the exit status is not 0.
    pub fn shortfall(&self) -> Option<String> {
        let all = self.census.nodes.len();
        match (&self.backlog.unsent, all - self.count(State::Current)) {
            (Some(unsent), _) => Some(format!("on the publisher, {unsent}")),
            _ if all == 0 => Some(NOBODY.into()),
            (None, 0) => None,
            (None, behind) => {
                let others = self
                    .census
                    .nodes
                    .iter()
                    .filter(|it| it.state != State::Current);
                let (all, names) = (
                    counted(all, "node"),
                    HostList::compress(others.map(|it| it.name.as_str())),
                );
                Some(format!(
                    "{behind} of {all} not up to date: {}",
                    Printable(&names)
                ))
            }
        }
    }

    pub fn headline(&self) -> String {
        let (current, all) = (
            self.count(State::Current),
            counted(self.census.nodes.len(), "node"),
        );
        let (serial, cluster) = (self.goal.wanted, &self.goal.newest_change.cluster);
        let rest = self
            .backlog
            .unsent
            .as_ref()
            .map_or("", |_| ", but the publisher may have more to send");
        format!("{current} of {all} up to date with serial {serial} of {cluster}{rest}")
    }

    fn taken_on_trust(&self) -> String {
        let believed = self.census.nodes.iter().filter(|it| it.receipt.is_some());
        let on_trust = believed.filter(|_| !self.census.has_known_hosts);
        HostList::compress(on_trust.map(|it| it.name.as_str()))
    }

    fn unlisted(&self) -> String {
        HostList::compress(self.census.unlisted.iter().map(|it| it.as_str()))
    }

    fn sharing_keys(&self) -> Vec<String> {
        (self
            .census
            .sharing_keys()
            .into_iter()
            .map(HostList::compress))
        .collect()
    }

    /// Of what weakens the result.
    pub fn warn(&self) {
        for nodes in self.sharing_keys().iter().take(MOST_REASONS) {
            warn!(
                "{nodes} share one key, so root on any of them can answer for the others. Give each \
                 a key of its own, in [source] receipt_key_file"
            );
        }
        if let Some(why) = self.backlog.caution {
            warn!("{why} on the publisher, so its source may have later changes");
        }
    }

    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{}", self.headline())?;
        for state in State::ALL.into_iter().filter(|&it| self.count(it) > 0) {
            let label = format!(
                "{} ({}):",
                state.word().replace('_', " "),
                self.count(state)
            );
            writeln!(out, "{label:23} {}", self.hosts(state))?;
            let mut by_reason = BTreeMap::<_, Vec<_>>::new();
            for node in self.census.nodes.iter().filter(|it| it.state == state) {
                for reason in &node.reasons {
                    by_reason
                        .entry(reason)
                        .or_default()
                        .push(node.name.as_str());
                }
            }
            let left_out = by_reason.len().saturating_sub(MOST_REASONS);
            for (reason, names) in by_reason.into_iter().take(MOST_REASONS) {
                writeln!(out, "  {}: {reason}", HostList::compress(names))?;
            }
            if left_out > 0 {
                writeln!(out, "  and {left_out} more, in `fleet --json`")?;
            }
        }
        let notes = [
            ("keys taken on trust:", self.taken_on_trust()),
            ("not in `nodes`:", self.unlisted()),
        ];
        let mut notes = notes.iter().filter(|it| !it.1.is_empty());
        notes.try_for_each(|(label, nodes)| writeln!(out, "{label:23} {nodes}"))
    }

    pub fn to_json(&self) -> Value {
        let by_state = |value: &dyn Fn(State) -> Value| {
            Map::from_iter(State::ALL.map(|it| (it.word().into(), value(it))))
        };
        json!({
            "up_to_date": self.shortfall().is_none(),
            "cluster": self.goal.newest_change.cluster,
            "serial": self.goal.wanted,
            "unsent": self.backlog.unsent,
            "caution": self.backlog.caution,
            "counts": by_state(&|it| self.count(it).into()),
            "hostlists": by_state(&|it| self.hosts(it).into()),
            "taken_on_trust": self.taken_on_trust(),
            "shared_keys": self.sharing_keys(),
            "unlisted": self.unlisted(),
            "nodes": Vec::from_iter(self.census.nodes.iter().map(node_json)),
        })
    }

    fn metrics(&self) -> String {
        let mut text = heading("fleet_nodes", "Nodes in each state.");
        for state in State::ALL {
            let (word, count) = (state.word(), self.count(state));
            text += &format!("sup_fleet_nodes{{state=\"{word}\"}} {count}\n");
        }
        let sharing: usize = self.census.sharing_keys().iter().map(Vec::len).sum();
        text += &heading(
            "fleet_nodes_sharing_keys",
            "Nodes whose key is another's too.",
        );
        text += &format!("sup_fleet_nodes_sharing_keys {sharing}\n");
        text += &heading("fleet_node_behind", "A node that is not up to date.");
        let behind = self
            .census
            .nodes
            .iter()
            .filter(|it| it.state != State::Current);
        for Node { name, state, .. } in behind.take(MOST_NAMED) {
            let state = state.word();
            text += &format!("sup_fleet_node_behind{{node=\"{name}\",state=\"{state}\"}} 1\n");
        }
        text
    }
}

fn node_json(node: &Node<'_>) -> Value {
    let receipt = node.receipt.map(|it| &it.receipt);
    let time = receipt.and_then(|it| Timestamp::from_millisecond(it.time_ms).ok());
    json!({
        "name": node.name,
        "state": node.state.word(),
        "reasons": node.reasons,
        "serial": receipt.and_then(|it| it.applied.as_ref()).map(|it| it.serial),
        "time": time.map(|it| it.to_string()),
        "version": receipt.map(|it| &it.version),
        "health": receipt.map(|it| &it.health),
        "key": node.receipt.map(|it| &it.fingerprint),
    })
}

/// Without a summary, they say only that the fleet is not known to be up to date.
pub fn write_metrics(summary: Option<&Summary<'_>>, path: &Path) -> Result<(), Error> {
    let is_up_to_date = u8::from(summary.is_some_and(|it| it.shortfall().is_none()));
    let text = format!(
        "{}sup_fleet_up_to_date {is_up_to_date}\n{}sup_fleet_check_timestamp_seconds {}\n{}",
        heading(
            "fleet_up_to_date",
            "Whether all nodes have the newest change."
        ),
        heading("fleet_check_timestamp_seconds", "When `fleet` last looked."),
        Timestamp::now().as_second(),
        summary.map(Summary::metrics).unwrap_or_default(),
    );
    let written = Draft::write_shared(path, text.as_bytes(), 0o644).and_then(Draft::commit);
    let failed = |cause| format!("cannot write the metrics to {}: {cause}", path.display());
    Ok(written.map_err(|cause| Failure::fatal(failed(cause)))?)
}
