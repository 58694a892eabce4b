//! Several domains, each translated by itself, as several sources under one `[accounts]` and `[access]`.

use std::collections::{BTreeMap, BTreeSet};

use sup_config::{Entry, Node, Table, inner};
use toml::Value;

use super::access::OPEN_TO_ALL;
use super::differences::DOMAINS;
use super::domain::{Domain, Schema};
use super::ids::USUAL_MIN_ID;
use super::names;
use crate::option::Opt;
use crate::translation::{Translation, value, value_in};

const LONGEST_SOURCE_NAME: usize = 32;
/// The keys of `[accounts]` that a source can have for itself.
#[rustfmt::skip]
const OWN: [&str; 12] = [
    "max_id", "ignore_users", "ignore_groups", "replace_space", "name_format", "home",
    "default_home", "expand_homes", "shell", "default_shell", "private_groups", "no_primary_members",
];
/// These would change the accounts of a domain that does not set them.
const UNANIMOUS: [&str; 2] = ["primary_gid", "hide_members"];
const ALLOW_LISTS: [&str; 2] = ["login", "login_users"];
const DENY_LISTS: [&str; 2] = ["deny", "deny_users"];

struct Part<'a> {
    domain: &'a Domain,
    /// `sources.NAME`.
    section: String,
    table: Table,
}

/// In the order of priority.
pub fn merge(translated: Vec<(&Domain, Translation)>, out: &mut Translation) {
    let (mut parts, mut taken) = (Vec::new(), BTreeSet::new());
    for ((domain, mut own), priority) in translated.into_iter().zip(1..) {
        let name = source_name(&domain.name, priority, &mut taken);
        let section = format!("sources.{name}");
        own.set("source.priority", priority, &domain.id_provider);
        out.remarks.append(&mut own.remarks);
        parts.push(Part {
            domain,
            section,
            table: own.table,
        });
    }
    withhold_sudo_rules(&mut parts, out);
    for part in &mut parts {
        (part.table.remove("source").into_iter()).for_each(|it| out.put(&part.section, it));
    }
    merge_lists(&mut parts, out);
    merge_id_range(&mut parts, out);
    merge_nesting(&mut parts, out);
    merge_the_rest(&parts, out);
    if let Some(second) = parts.get(1) {
        let text = "gives a second source. A name or id that an earlier domain has is left out of a \
            later one, and `sync --dry-run` lists those";
        DOMAINS.note(&second.domain.id_provider, text, out);
    }
}

fn source_name(domain: &str, priority: i64, taken: &mut BTreeSet<String>) -> String {
    let plain = |c: char| match c.is_ascii_alphanumeric() || c == '_' {
        true => c.to_ascii_lowercase(),
        false => '-',
    };
    let room = LONGEST_SOURCE_NAME - "-99".len();
    let stem = String::from_iter(domain.chars().map(plain).take(room));
    let mut numbered = (priority..).map(|number| format!("{stem}-{number}"));
    match !stem.is_empty() && taken.insert(stem.clone()) {
        true => stem.clone(),
        false => (numbered.find(|it| taken.insert(it.clone()))).unwrap_or_default(),
    }
}

impl Part<'_> {
    fn take(&mut self, section: &str, key: &str) -> Option<Entry> {
        inner(&mut self.table, section)?.remove(key)
    }

    fn get(&self, section: &str, key: &str) -> Option<&Value> {
        value_in(self.table.get(section)?, key)
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.get("accounts", key)?.as_str()
    }

    fn limits_logins(&self) -> bool {
        (ALLOW_LISTS.iter()).any(|it| self.get("access", it).is_some())
    }

    /// `[access]` ignores case.
    fn published(&self, name: &str) -> String {
        let name = name.replace(' ', self.text("replace_space").unwrap_or(" "));
        (self.text("name_format").unwrap_or("%u")).replacen("%u", &name, 1)
    }
}

fn cause(entry: &Entry) -> Opt {
    let option = entry.place.option.as_deref();
    Opt::new(option.unwrap_or_default(), "", &entry.place)
}

/// One switch turns on the rules of every source, even those that were not carried over exactly.
fn withhold_sudo_rules(parts: &mut [Part<'_>], out: &mut Translation) {
    let is_on = |part: &Part<'_>| part.get("node", "sudo_rules").is_some();
    let is_any_on = parts.iter().any(is_on);
    for part in parts.iter_mut().filter(|it| is_any_on && !is_on(it)) {
        part.take("source", "sudoers_filter");
        if let Some(base) = part.take("source", "sudoers_base") {
            let why = "is left out, since another domain's [node] sudo_rules would turn these rules on too";
            DOMAINS.gap(&cause(&base), why, out);
        }
    }
}

/// Under SSSD a list is about its own domain's people alone. `[access]` goes by published names.
fn merge_lists(parts: &mut [Part<'_>], out: &mut Translation) {
    let is_limited = Vec::from_iter(parts.iter().map(Part::limits_logins));
    let domains = Vec::from_iter(parts.iter().map(|it| it.domain));
    let formats = Vec::from_iter(parts.iter().map(|it| it.published("%u")));
    let mut lists = BTreeMap::<_, (Vec<String>, Opt)>::new();
    for (place, part) in parts.iter_mut().enumerate() {
        if !is_limited[place] && is_limited.contains(&true) {
            let why = format!(
                "has no list of who in {} may log in, but another domain has, and SUP has one for \
                 all. So nobody of this domain gets in until you add their groups to [access] login",
                part.domain.name
            );
            (out.remarks).retain(|it| !it.to_string().ends_with(OPEN_TO_ALL));
            DOMAINS.gap(part.domain.cause("access_provider"), &why, out);
        }
        let mut owned = Vec::new();
        for key in ALLOW_LISTS.into_iter().chain(DENY_LISTS) {
            let Some(entry) = part.take("access", key) else {
                continue;
            };
            let (allows, cause) = (ALLOW_LISTS.contains(&key), cause(&entry));
            let listed = value(&entry)
                .and_then(Value::as_array)
                .into_iter()
                .flatten();
            let is_foreign = |name: &str| {
                names::split(name).is_some()
                    && domains.iter().any(|it| names::own_name(name, it).is_some())
            };
            let listed = listed.filter_map(Value::as_str);
            let own = listed.filter(|it| !allows || !is_foreign(it));
            let names = Vec::from_iter(own.map(|it| part.published(it)));
            let namesakes = formats.iter().filter(|it| **it == formats[place]);
            if !names.is_empty() && namesakes.count() > 1 {
                let why = "is about one domain, but in [access] each name means the first source that \
                    has it. Check with `explain` that no other domain has one of these names";
                DOMAINS.gap(&cause, why, out);
            }
            owned.extend(names.iter().filter(|_| allows).map(|it| glob_literal(it)));
            let (all, _) = lists.entry(key).or_insert((Vec::new(), cause));
            all.extend(Vec::from_iter(
                names.into_iter().filter(|it| !all.contains(it)),
            ));
        }
        if place > 0 && !owned.is_empty() {
            let key = format!("{}.owns", part.section);
            out.set(&key, owned, part.domain.cause("access_provider"));
        }
    }
    let has_groups = lists.contains_key("login");
    for (key, (names, cause)) in lists {
        // An empty list of users alone would shut nobody out.
        let is_void = names.is_empty() && key == "login_users" && !has_groups;
        let key = if is_void { "login" } else { key };
        out.set(&format!("access.{key}"), names, &cause);
    }
}

fn glob_literal(name: &str) -> String {
    let escaped = |c| match c {
        '*' | '?' | '[' | ']' => format!("[{c}]"),
        _ => c.to_string(),
    };
    name.chars().map(escaped).collect()
}

/// A source can only narrow the site's range, so that must hold them all.
fn merge_id_range(parts: &mut [Part<'_>], out: &mut Translation) {
    let bound = |part: &Part<'_>, key| part.get("accounts", key)?.as_integer();
    let lowest = |part: &Part<'_>| bound(part, "min_id").unwrap_or(USUAL_MIN_ID);
    let Some(widest) = parts.iter().min_by_key(|it| lowest(it)) else {
        return;
    };
    let floor = lowest(widest);
    if floor != USUAL_MIN_ID {
        out.set("accounts.min_id", floor, widest.domain.cause("min_id"));
    }
    for part in parts {
        if lowest(part) != floor {
            let key = format!("{}.accounts.min_id", part.section);
            out.set(&key, lowest(part), part.domain.cause("min_id"));
        }
        part.take("accounts", "min_id");
    }
}

/// The shallowest gives the least access. Groups of RFC 2307 cannot nest, so they have no say.
fn merge_nesting(parts: &mut [Part<'_>], out: &mut Translation) {
    let depths = parts.iter_mut().filter_map(|part| {
        let entry = part.take("accounts", "group_nesting");
        let depth = entry.as_ref().and_then(value).and_then(Value::as_integer);
        (part.domain.schema != Schema::Rfc2307).then_some((depth.unwrap_or(i64::MAX), entry))
    });
    let depths = BTreeMap::from_iter(depths);
    if let Some((depth, Some(entry))) = depths.first_key_value() {
        if depths.len() > 1 {
            let why = format!(
                "differs between the domains, but SUP has one [accounts] group_nesting. It is \
                 {depth}, so deeper members are left out in all of them"
            );
            DOMAINS.gap(&cause(entry), &why, out);
        }
        out.put("accounts.group_nesting", entry.clone());
    }
}

/// What all domains agree on is the site's. The rest is a source's own, if it can be.
fn merge_the_rest(parts: &[Part<'_>], out: &mut Translation) {
    let mut keys = BTreeMap::<_, Vec<(&str, &Entry)>>::new();
    for part in parts {
        for (section, entry) in &part.table {
            let Node::Table(table) = &entry.node else {
                continue;
            };
            for (key, entry) in table {
                let setters = keys.entry((section.as_str(), key.as_str())).or_default();
                setters.push((&part.section, entry));
            }
        }
    }
    for ((section, key), setters) in keys {
        let (first, is_accounts) = (setters[0].1, section == "accounts");
        let is_agreed = setters.iter().all(|it| value(it.1) == value(first));
        let is_unanimous = is_agreed && setters.len() == parts.len();
        if is_accounts && OWN.contains(&key) && !is_unanimous {
            for (source, entry) in setters {
                out.put(&format!("{source}.accounts.{key}"), entry.clone());
            }
        } else if is_unanimous || is_agreed && !(is_accounts && UNANIMOUS.contains(&key)) {
            out.put(&format!("{section}.{key}"), first.clone());
        } else {
            let why = format!(
                "differs between the domains, but SUP has one [{section}] {key} for all, which is left unset"
            );
            DOMAINS.gap(&cause(first), &why, out);
        }
    }
}
