//! FreeIPA's host access rules: those for sshd, with every DN resolved. What cannot be resolved
//! narrows a rule that allows, and widens one that denies.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use sup_model::directory::Standing;
use sup_model::findings::{Finding, HostRuleFault, Kind, Problem};
use sup_model::nesting::{self, Reach};
use sup_model::records::Handle;
use sup_model::tables::Table;
use sup_model::tables::host_rules::{
    Dn, Governed, HostName, HostRule, Members, RawEntry, RawHostRule, RawRule, Realm, Rule,
    Selection,
};

use super::people::{Found, Given};

/// In characters. It serves only to tell people which rule is meant.
const LONGEST_NAME: usize = 255;

pub fn admit(sources: &[Given<'_>], findings: &mut Vec<Finding>) -> Vec<HostRule> {
    let (mut rows, mut names) = (Vec::new(), Names::default());
    for given in sources {
        let raw = &given.tables.host_rules;
        let Some(marker) = raw.iter().find(|it| it.entry == RawEntry::Realm) else {
            continue;
        };
        let mut report = |name: &str, at: &RawHostRule, fault| {
            let finding = Finding::new(Kind::Row(Table::HostRules), name, Problem::HostRule(fault));
            findings.push(finding.at(at.origin.clone()));
        };
        rows.push(HostRule::Realm(Realm {
            name: names.unique(&marker.origin.to_string()),
            governs: governed(given),
            hosts: raw.iter().filter_map(|it| host_name(&it.entry)).collect(),
        }));
        let entries = raw.iter().map(|it| (&it.dn, &it.entry)).collect();
        let resolver = Resolver { given, entries };
        let mut rules = Vec::from_iter(raw.iter().filter_map(|it| match &it.entry {
            RawEntry::Rule(rule) => Some((rule, it)),
            _ => None,
        }));
        rules.sort_by_key(|&(rule, at)| (&rule.name, &at.dn));
        // Overlapping bases give an entry twice.
        rules.dedup_by(|a, b| a.1.dn == b.1.dn);
        if rules.is_empty() {
            report("", marker, HostRuleFault::NoneSeen);
        }
        for (raw, at) in rules {
            let rule = resolver.rule(raw, &mut |fault| report(&raw.name, at, fault));
            rows.extend(rule.map(|rule| {
                let name = names.unique(&rule.name);
                HostRule::Rule(Rule { name, ..rule })
            }));
        }
    }
    rows
}

/// With the last number that each has been given.
#[derive(Default)]
struct Names(HashMap<String, usize>);

impl Names {
    fn unique(&mut self, wanted: &str) -> String {
        let wanted = String::from_iter(wanted.chars().take(LONGEST_NAME));
        let mut name = wanted.clone();
        while self.0.contains_key(&name) {
            let number = self.0.entry(wanted.clone()).or_default();
            *number += 1;
            name = format!("{wanted} ({number})");
        }
        self.0.insert(name.clone(), 1);
        name
    }
}

fn host_name(entry: &RawEntry) -> Option<HostName> {
    match entry {
        RawEntry::Host(name) => name.clone().try_into().ok(),
        _ => None,
    }
}

/// Whichever list is the shorter.
fn governed(given: &Given<'_>) -> Governed {
    let users = given.directory.users.iter().zip(0..);
    let users = users.filter(|it| matches!(it.0.standing, Standing::Active | Standing::Inactive));
    let (own, others): (Vec<_>, Vec<_>) =
        users.partition(|it| given.users.all.binary_search(&it.1).is_ok());
    let is_own_shorter = own.len() < others.len();
    let listed = if is_own_shorter { own } else { others };
    let names = listed.iter().map(|it| it.0.name.as_str().into()).collect();
    match is_own_shorter {
        true => Governed::Only(names),
        false => Governed::AllBut(names),
    }
}

struct Resolver<'a> {
    given: &'a Given<'a>,
    entries: HashMap<&'a Dn, &'a RawEntry>,
}

/// With the first entry that could not be followed.
type Resolved<'a, T> = (T, Option<&'a Dn>);

impl<'a> Resolver<'a> {
    fn rule(&self, raw: &'a RawRule, report: &mut dyn FnMut(HostRuleFault)) -> Option<Rule> {
        if raw.is_enabled == Some(false) {
            return None;
        }
        let denies = raw.allows == Some(false);
        let unseen = |dn: &Dn| HostRuleFault::Unseen {
            entry: (**dn).into(),
            widens: denies,
        };
        if let Selection::Only(services) = &raw.services {
            let (found, missing) = self.within(services);
            if !found.contains(&&RawEntry::Service { is_sshd: true }) {
                report(unseen(missing?));
                denies.then_some(())?;
            }
        }
        let fault = match (raw.allows, raw.is_enabled) {
            (Some(false), _) => Some(HostRuleFault::Denies),
            (None, _) => Some(HostRuleFault::Unreadable("accessRuleType".into())),
            (_, None) => Some(HostRuleFault::Unreadable("ipaEnabledFlag".into())),
            _ => raw.has_hours.then_some(HostRuleFault::Hours),
        };
        if let Some(fault) = fault {
            report(fault);
            denies.then_some(())?;
        }
        let mut is_widened =
            |missing: Option<&Dn>| missing.map(|it| report(unseen(it))).is_some() && denies;
        let people = match &raw.users {
            Selection::Only(dns) => Some(self.people(dns, denies)),
            Selection::All => None,
        };
        let people = people.filter(|it| !is_widened(it.1));
        let hosts = match &raw.hosts {
            Selection::Only(dns) => Some(self.within(dns)),
            Selection::All => None,
        };
        let hosts = hosts.filter(|it| !is_widened(it.1));
        let hosts = hosts.map(|it| BTreeSet::from_iter(it.0.into_iter().filter_map(host_name)));
        Some(Rule {
            name: raw.name.clone(),
            allows: !denies,
            people: people.map_or(Selection::All, |it| Selection::Only(it.0)),
            hosts: hosts.map_or(Selection::All, Selection::Only),
        })
    }

    /// The hosts and services among these, and in their groups at any depth.
    fn within(&self, dns: &'a [Dn]) -> Resolved<'a, Vec<&'a RawEntry>> {
        let (mut found, mut missing) = (Vec::new(), None);
        let (mut open, mut seen) = (Vec::from_iter(dns), HashSet::default());
        while let Some(dn) = open.pop() {
            match self.entries.get(dn).copied() {
                _ if !seen.insert(dn) => {}
                Some(RawEntry::Group(members)) => open.extend(members),
                Some(entry) => found.push(entry),
                None => missing = Some(dn),
            }
        }
        (found, missing)
    }

    fn people(&self, dns: &'a [Dn], denies: bool) -> Resolved<'a, Members> {
        let (directory, mut members, mut missing) =
            (self.given.directory, Members::default(), None);
        let name_of = |place: u32| directory.users[place as usize].name.as_str().to_owned();
        for dn in dns {
            if let Found::At(place) = self.given.users.with_handle(&Handle(dn.clone())) {
                members.users.insert(name_of(place));
                continue;
            }
            let group = match self.given.groups.with_handle(&Handle(dn.clone())) {
                Found::At(place) => Some((place, &directory.groups[place as usize])),
                _ => None,
            };
            match group.filter(|it| denies || it.1.carries()) {
                // Its name may be another's too, but its DN leaves no doubt about who is meant.
                Some((place, group)) if group.is_refused() => {
                    let reach = if denies {
                        Reach::AnyDepth
                    } else {
                        Reach::Grant(&|_| true)
                    };
                    let within = nesting::within(directory, vec![place], reach);
                    (members.users)
                        .extend(within.flat_map(|it| &it.members).map(|&it| name_of(it)));
                }
                Some((_, group)) => _ = members.groups.insert(group.identity.name().into()),
                // A user whom SUP does not have cannot log in, whatever the rule says.
                None if dn.starts_with("uid=") => {}
                None => missing = Some(dn),
            }
        }
        (members, missing)
    }
}
