//! What a pass has done, could not do, and was refused.

use std::mem::discriminant;

use sup_engine::TargetReport;
use sup_io::text::{Printable, counted, some_of};
use sup_net::ldap::{Edit, Outcome, describe};

use super::desired::Identity;
use super::error::{SkipReason, TreeError};
use super::tree::{Class, LOCKED_TIME};
use crate::leftovers::Leftovers;

type Subject = (Class, String);

#[derive(Default)]
pub struct PassLog {
    /// Each with the DN that it is about.
    changes: Vec<(String, String)>,
    skipped: Vec<(Subject, SkipReason)>,
    refusals: Vec<(String, Outcome)>,
    pub leftovers: Leftovers,
    pub warnings: Vec<String>,
    pub errors: Vec<TreeError>,
    /// Where each has ended up.
    pub entries: Vec<(Subject, String)>,
}

impl PassLog {
    pub fn change(&mut self, dn: &str, text: String) {
        self.changes.push((dn.into(), text));
    }

    pub fn skip(&mut self, identity: &Identity<'_>, skip_reason: SkipReason) {
        self.skipped
            .push(((identity.class, identity.name.to_string()), skip_reason));
    }

    pub fn refusal(&mut self, text: String, result: Outcome) {
        self.refusals.push((text, result));
    }

    /// Ten thousand that fail for one cause make one message.
    pub fn report(self, report: &mut TargetReport) {
        report
            .changes
            .extend(self.changes.into_iter().map(|it| it.1));
        report.warnings.extend(self.warnings);
        for alike in grouped(&self.skipped, |(it, skip_reason)| {
            (it.0, discriminant(skip_reason))
        }) {
            let ((class, name), skip_reason) = alike[0];
            let others = Vec::from_iter(alike[1..].iter().map(|(it, _)| &it.1));
            let others = match others.len() {
                0 => String::new(),
                _ => format!(" (likewise {})", some_of(&others)),
            };
            let noun = if *class == Class::Account {
                "user"
            } else {
                "group"
            };
            let name = Printable(name);
            (report.warnings).push(format!(
                "[target.ldap] {noun} \"{name}\"{others}: {skip_reason}"
            ));
        }
        let refusals = grouped(&self.refusals, |(_, result)| result.code)
            .into_iter()
            .map(|alike| {
                let (change, result) = alike[0];
                let others = match alike.len() - 1 {
                    0 => String::new(),
                    more => format!(" (and {})", counted(more, "more write")),
                };
                let remedy = match result.text.contains(LOCKED_TIME) {
                    true => "Load the ppolicy overlay, or unset [target.ldap] lock_passwords",
                    false => remedy(result.code),
                };
                let why = describe(result.code, &result.text);
                TreeError::Refused(format!("could not {change}{others}: {why}. {remedy}"))
            });
        for error in refusals.chain(self.errors) {
            report.attempt(|_| Err(error.into()));
        }
        self.leftovers.report(report);
    }

    /// For `explain`, after a dry run.
    pub fn about(&self, class: Class, name: &str) -> Vec<String> {
        let is_it = |subject: &Subject| subject.0 == class && subject.1 == name;
        let dn = self.entries.iter().find(|it| is_it(&it.0)).map(|it| &it.1);
        let changes = self.changes.iter().filter(|it| Some(&it.0) == dn);
        let skipped = self.skipped.iter().filter(|it| is_it(&it.0));
        let mut lines = Vec::from_iter(changes.map(|it| format!("the next sync will {}", it.1)));
        lines.extend(skipped.map(|it| it.1.to_string()));
        if lines.is_empty() {
            lines.push(dn.map_or("not written".into(), |dn| {
                format!("{} is up to date", Printable(dn))
            }));
        }
        lines
    }
}

/// In the order of first appearance. None is empty.
fn grouped<T, K: PartialEq>(items: &[T], cause: impl Fn(&T) -> K) -> Vec<Vec<&T>> {
    let mut groups = Vec::<Vec<&T>>::new();
    for item in items {
        match groups.iter_mut().find(|it| cause(it[0]) == cause(item)) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

fn remedy(code: u32) -> &'static str {
    match code {
        8 | 48 | 50 => {
            "Set [target.ldap] bind_dn to one that may write there, or let the Kerberos principal"
        }
        10 | 53 => "Point [target.ldap] uri at a server that takes writes, and not at a replica",
        17 | 21 | 65 => {
            "Fit [target.ldap] key_attribute, member_attribute and the object classes to the tree's schema"
        }
        66 | 68 => "Move or delete the entry that is in the way",
        _ => "Check the server's settings and its log",
    }
}

/// Such as `loginShell = /bin/sh; memberUid + ann, bo`. `is_shown` picks among the values.
pub fn summary(edits: &[Edit], is_shown: impl Fn(&str) -> bool) -> String {
    let parts = edits.iter().filter_map(|edit| {
        let (name, sign, values) = match edit {
            Edit::Add(name, values) => (name, '+', values),
            Edit::Delete(name, values) => (name, '-', values),
            Edit::Replace(name, values) if values.is_empty() => return Some(format!("no {name}")),
            Edit::Replace(name, values) if name == "sshPublicKey" => {
                return Some(counted(values.len(), "key"));
            }
            Edit::Replace(name, values) => (name, '=', values),
        };
        let values = Vec::from_iter(values.iter().filter(|it| is_shown(it)));
        (!values.is_empty()).then(|| format!("{name} {sign} {}", some_of(&values)))
    });
    Vec::from_iter(parts).join("; ")
}
