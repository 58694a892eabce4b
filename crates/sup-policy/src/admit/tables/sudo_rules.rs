//! sudo rules, with what their source means by each name in them. None is ever refused, since it
//! may be one that denies.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use sup_model::checked::fold_case;
use sup_model::directory::{GroupIndex, Netgroup};
use sup_model::findings::Finding;
use sup_model::nesting::{self, Reach};
use sup_model::tables::sudo_rules::{FlatNetgroup, Glossary, Meaning, RawSudoRule, SudoRule};

use super::people::{Found, Given};
use crate::sudo_rules::{Value, flaws_anywhere};

/// The users who have each primary gid.
type Primaries<'a> = HashMap<u32, Vec<&'a str>>;

pub fn admit(sources: &[Given<'_>], findings: &mut Vec<Finding>) -> Vec<SudoRule> {
    let (mut rows, mut taken) = (Vec::new(), HashSet::default());
    for given in sources.iter().filter(|it| !it.tables.sudo_rules.is_empty()) {
        let mut raw = Vec::from_iter(&given.tables.sudo_rules);
        raw.sort_by_key(|it| (&it.name, &it.origin));
        // Bases may overlap.
        raw.dedup();
        let (first, mut glossary) = (rows.len(), Some(glossary(&raw, given)));
        let mut origins = HashMap::default();
        for rule in raw {
            let mut name = rule.name.clone();
            while name.is_empty() || !taken.insert(name.clone()) {
                name += &format!(" ({})", rule.origin);
            }
            origins.insert(name.clone(), &rule.origin);
            rows.push(SudoRule {
                name,
                role: rule.role.clone(),
                glossary: glossary.take(),
            });
        }
        findings.extend(
            flaws_anywhere(&rows[first..])
                .into_iter()
                .map(|it| Finding {
                    origin: origins.get(&it.name).map(|&origin| origin.clone()),
                    ..it
                }),
        );
    }
    rows
}

fn glossary(rules: &[&RawSudoRule], given: &Given<'_>) -> Glossary {
    let mut names = BTreeSet::new();
    for RawSudoRule { role, .. } in rules {
        let text = |value: &String| Value::of(value).text.to_owned();
        names.extend(role.users.iter().chain(&role.run_as_users).map(text));
        names.extend(role.run_as_groups.iter().map(|it| format!("%{}", text(it))));
        names.extend(role.hosts.iter().map(text).filter(|it| it.starts_with('+')));
    }
    let mut glossary = Glossary::default();
    let own = (given.directory.netgroups.iter())
        .filter(|it| given.netgroups.contains(it.name.as_str()))
        .map(|it| (it.name.as_str(), it));
    let own = HashMap::from_iter(own);
    let (netgroups, mut names): (BTreeSet<_>, _) =
        names.into_iter().partition(|it| it.starts_with('+'));
    for name in netgroups {
        let flat = flatten(&name[1..], &own);
        names.extend(flat.triples.iter().map(|[_, user, _]| user.clone()));
        glossary.netgroups.insert(name, flat);
    }
    let mut by_gid = Primaries::default();
    for user in &given.directory.users {
        (by_gid.entry(user.gid.get()).or_default()).push(user.name.as_str());
    }
    let ignores_case = rules.iter().all(|it| it.ignores_case);
    for name in names {
        let meaning = match name.strip_prefix('%') {
            Some(name) => group(name, given, &by_gid),
            None => user(&name, given),
        };
        let Some(mut meaning) = meaning else { continue };
        let (written, published) = (name.trim_start_matches('%'), meaning.name.as_deref());
        meaning.may_grant &=
            ignores_case || !published.is_some_and(|it| differs_in_case(written, it));
        glossary.names.insert(name, meaning);
    }
    let users = given.directory.users.iter().zip(0..);
    let strangers = users.filter(|(_, place)| given.users.all.binary_search(place).is_err());
    glossary.strangers = strangers.map(|it| it.0.name.as_str().into()).collect();
    glossary
}

/// The published name may have a prefix or a suffix.
fn differs_in_case(written: &str, published: &str) -> bool {
    !published.contains(written) && fold_case(published).contains(&*fold_case(written))
}

fn user(name: &str, given: &Given<'_>) -> Option<Meaning> {
    let published = match given.users.named(name) {
        _ if name.is_empty() => return None,
        Found::Unknown => return None,
        Found::Doubtful => None,
        Found::At(place) => Some(given.directory.users[place as usize].name.as_str()),
    };
    Some(Meaning {
        name: published.map(String::from),
        may_grant: published.is_some(),
        people: Some([published.unwrap_or(name).into()].into()),
    })
}

fn group(name: &str, given: &Given<'_>, by_gid: &Primaries<'_>) -> Option<Meaning> {
    let directory = given.directory;
    let at = |place: GroupIndex| &directory.groups[place as usize];
    let places = match name.strip_prefix('#').map(str::parse) {
        Some(gid) => {
            let (gid, all) = (Some(gid.ok()?), given.groups.all.iter().copied());
            Vec::from_iter(all.filter(|&it| at(it).identity.claimed_gid() == gid))
        }
        None => match given.groups.named(name) {
            Found::At(place) => vec![place],
            Found::Doubtful => Vec::new(),
            Found::Unknown => return personal_group(name, given),
        },
    };
    let Some(first) = places.first().map(|&it| at(it)) else {
        return (!name.starts_with('#')).then_some(Meaning {
            name: None,
            may_grant: false,
            people: None,
        });
    };
    let primary = first.identity.claimed_gid().and_then(|it| by_gid.get(&it));
    let mut people = BTreeSet::from_iter(primary.into_iter().flatten().copied());
    let (refused, mut is_known) = (&directory.refused, true);
    for group in nesting::within(directory, places, Reach::AnyDepth) {
        let name = fold_case(group.identity.name());
        is_known &= !refused.plain.unreadable_groups.contains(&*name)
            && !refused.ambiguous_groups.contains(&*name);
        people.extend((group.members.iter()).map(|&it| directory.users[it as usize].name.as_str()));
    }
    Some(Meaning {
        name: first.identity.gid().map(|_| first.identity.name().into()),
        may_grant: first.may_grant,
        people: is_known.then(|| people.into_iter().map(String::from).collect()),
    })
}

fn personal_group(name: &str, given: &Given<'_>) -> Option<Meaning> {
    let meaning = user(name, given)?;
    let owner = given.directory.user(meaning.name.as_deref()?)?;
    owner.has_personal_group.then_some(meaning)
}

fn flatten(name: &str, own: &HashMap<&str, &Netgroup>) -> FlatNetgroup {
    let (mut triples, mut is_whole) = (BTreeSet::new(), true);
    let (mut waiting, mut seen) = (vec![name], HashSet::from_iter([name]));
    while let Some(name) = waiting.pop() {
        let Some(netgroup) = own.get(name) else {
            is_whole = false;
            continue;
        };
        triples.extend((netgroup.triples.iter()).map(|it| it.fields().map(String::from)));
        let nested = netgroup.netgroups.iter().map(|it| it.as_str());
        waiting.extend(nested.filter(|it| seen.insert(it)));
    }
    FlatNetgroup { triples, is_whole }
}
