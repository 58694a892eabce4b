//! Where, as whom and when a rule holds.

use std::net::IpAddr;

use glob::{MatchOptions, Pattern};
use jiff::Timestamp;
use sup_model::tables::sudo_rules::{Glossary, Role, SudoFlaw, Time};

use super::host::{Host, is_in_domain};
use super::value::{Bounds, Value, Words, is_plain_name, quoted};

/// Under sudo-rs only a sync ends a grant or starts a denial, so it does that this many seconds early.
const AHEAD: i64 = 600;

pub struct Scope<'a> {
    pub host: &'a Host<'a>,
    pub glossary: &'a Glossary,
    pub flaws: &'a mut Vec<SudoFlaw>,
}

impl Scope<'_> {
    /// All of a line between its users and its options.
    pub fn of(&mut self, role: &Role) -> Words {
        let hosts = self.list("sudoHost", &role.hosts, Self::host);
        let (run_as, time) = (self.run_as(role), self.time(role));
        let join = |hosts: Option<String>, run_as: Option<String>, time: Option<String>| {
            Some(format!("{} = {}{}", hosts?, run_as?, time?))
        };
        Words {
            narrow: join(hosts.narrow, run_as.narrow, time.narrow),
            wide: join(hosts.wide, run_as.wide, time.wide),
        }
    }

    /// The last match wins, so negations come last.
    fn list(
        &mut self,
        attribute: &str,
        values: &[String],
        word: fn(&Self, &str) -> Words,
    ) -> Words {
        let mut lists = Bounds::<Vec<(bool, String)>>::default();
        for written in values {
            let value = Value::of(written);
            let mut words = word(self, value.text).doubted_if(value.is_cut);
            if !words.is_exact() {
                self.flaws.push(SudoFlaw::inexact(attribute, written));
            }
            if value.is_negated {
                std::mem::swap(&mut words.narrow, &mut words.wide);
            }
            let item = |word| (value.is_negated, word);
            lists.narrow.extend(words.narrow.map(item));
            lists.wide.extend(words.wide.map(item));
        }
        let [narrow, wide] = [lists.narrow, lists.wide].map(|mut list| {
            list.sort_unstable();
            list.dedup();
            let signed =
                |(is_negated, word)| format!("{}{word}", ["", "!"][usize::from(is_negated)]);
            let list = Vec::from_iter(list.into_iter().map(signed));
            (!list.is_empty()).then(|| list.join(", "))
        });
        Words { narrow, wide }
    }

    fn host(&self, text: &str) -> Words {
        let (address, mask) = text.split_once('/').unzip();
        match address.unwrap_or(text).parse::<IpAddr>() {
            _ if text == "ALL" => Words::or_any(Some(text.into())),
            Ok(address) => Words::or_any(network(address, mask).filter(|_| !self.host.is_sudo_rs)),
            Err(_) if self.host.is_sudo_rs => match self.is_this_host(text) {
                Some(is_it) => Words::exact(is_it.then(|| "ALL".into())),
                None => Words::or_any(None),
            },
            Err(_) => {
                self.as_netgroup_or_word(text, quoted(text).filter(|_| !text.starts_with('%')))
            }
        }
    }

    fn as_netgroup_or_word(&self, text: &str, word: Option<String>) -> Words {
        let is_whole = self
            .glossary
            .netgroups
            .get(text)
            .is_some_and(|it| it.is_whole);
        Words::or_any(word.filter(|_| !text.starts_with('+') || is_whole))
    }

    /// sudo-rs knows no wildcards and no netgroups. `None` is maybe.
    fn is_this_host(&self, text: &str) -> Option<bool> {
        if !text.starts_with('+') {
            return matches_host(text, self.host.name);
        }
        let netgroup = self.glossary.netgroups.get(text)?;
        let triples = netgroup.triples.iter();
        let verdicts = triples
            .filter(|[_, _, domain]| is_in_domain(domain, self.host.nis_domain))
            .map(|[name, ..]| match name.as_str() {
                "" => Some(true),
                name => matches_host(&Pattern::escape(name), self.host.name),
            });
        let verdicts = Vec::from_iter(verdicts);
        let is_it = verdicts.contains(&Some(true));
        (is_it || netgroup.is_whole && !verdicts.contains(&None)).then_some(is_it)
    }

    fn run_as(&mut self, role: &Role) -> Words {
        let (users, groups) = (&role.run_as_users, &role.run_as_groups);
        if users.is_empty() && groups.is_empty() {
            return Words::exact(Some(String::new()));
        }
        let own = self.list("sudoRunAsUser", users, |it, text| it.target(text, false));
        let of_groups = self.list("sudoRunAsGroup", groups, |it, text| it.target(text, true));
        let join = |own: Option<String>, of_groups: Option<String>| match (own, of_groups) {
            (Some(own), None) => Some(format!("({own}) ")),
            (Some(own), Some(groups)) => Some(format!("({own} : {groups}) ")),
            (None, groups) => Some(format!("(: {}) ", groups.filter(|_| users.is_empty())?)),
        };
        let words = Words {
            narrow: join(own.narrow, of_groups.narrow),
            wide: join(own.wide, of_groups.wide),
        };
        let mut both = words.narrow.iter().chain(&words.wide);
        if both.all(|it| self.host.takes(&format!("{it}ALL"))) {
            return words;
        }
        let all = [&users[..], groups].concat().join(", ");
        self.flaws.push(SudoFlaw::inexact("run-as list", &all));
        Words::at_most(Some("(ALL : ALL) ".into()))
    }

    fn target(&self, text: &str, is_group: bool) -> Words {
        let (sign, name) = match text.strip_prefix('%').filter(|_| !is_group) {
            Some(name) => ("%", name),
            None => ("", text),
        };
        if text == "ALL" {
            return Words::or_any(Some(text.into()));
        }
        if let Some(id) = name.strip_prefix('#') {
            return Words::or_any(id.parse::<u32>().ok().map(|id| format!("{sign}#{id}")));
        }
        if text.starts_with('+') && !is_group && !self.host.is_sudo_rs {
            return self.as_netgroup_or_word(text, quoted(text));
        }
        let is_group = is_group || !sign.is_empty();
        let key = format!("{}{name}", if is_group { "%" } else { "" });
        let name = match self.glossary.names.get(&key) {
            Some(meaning) => {
                (meaning.name.as_deref()).filter(|it| !is_group || (self.host.has_group)(it))
            }
            None => Some(name).filter(|it| !it.is_empty() && !it.starts_with(['%', '+', ':'])),
        };
        Words::or_any(name.and_then(|name| match self.host.is_sudo_rs {
            true => is_plain_name(name).then(|| format!("{sign}{name}")),
            false => quoted(&format!("{sign}{name}")),
        }))
    }

    fn time(&mut self, role: &Role) -> Words {
        let mut is_doubted = false;
        let mut read = |attribute, time: &Option<Time>| match time.as_ref()? {
            Ok(second) => Some(*second),
            Err(text) => {
                self.flaws.push(SudoFlaw::inexact(attribute, text));
                is_doubted = true;
                None
            }
        };
        let start = read("sudoNotBefore", &role.not_before);
        let end = read("sudoNotAfter", &role.not_after);
        if !self.host.is_sudo_rs {
            let limit = |(keyword, second): (_, Option<i64>)| {
                let time = Timestamp::from_second(second?.max(0)).unwrap_or(Timestamp::MAX);
                Some(format!("{keyword}={} ", time.strftime("%Y%m%d%H%M%SZ")))
            };
            // With a time sudo-rs reads no line, and so no grant without its denials.
            let start = start.or(self.host.has_sudo_rs.then_some(0));
            let limits = [("NOTBEFORE", start), ("NOTAFTER", end)].into_iter();
            return Words::exact(Some(limits.filter_map(limit).collect())).doubted_if(is_doubted);
        }
        let (now, soon) = (self.host.now, self.host.now + AHEAD);
        if start.max(end).is_some_and(|it| now < it) {
            self.flaws.push(SudoFlaw::TimedBySync);
        }
        let holds = |begun_by, lasting_to| {
            let holds =
                start.is_none_or(|it| it <= begun_by) && end.is_none_or(|it| lasting_to <= it);
            holds.then(String::new)
        };
        let (narrow, wide) = (holds(now, soon), holds(soon, now));
        Words { narrow, wide }.doubted_if(is_doubted)
    }
}

fn network(address: IpAddr, mask: Option<&str>) -> Option<String> {
    // sudoers does not read every short form.
    let in_full = |address| match address {
        IpAddr::V4(it) => it.to_string(),
        IpAddr::V6(it) => it.segments().map(|it| format!("{it:x}")).join(":"),
    };
    let Some(mask) = mask else {
        return Some(in_full(address));
    };
    let most = if address.is_ipv4() { 32 } else { 128 };
    let mask = match mask.parse::<IpAddr>() {
        Ok(mask) => (mask.is_ipv4() == address.is_ipv4()).then(|| in_full(mask))?,
        Err(_) => (mask.parse().ok().filter(|it: &u8| (1..=most).contains(it)))?.to_string(),
    };
    Some(format!("{}/{mask}", in_full(address)))
}

/// As in sudo, a pattern with a dot is for the full name, which a short `name` leaves in doubt.
fn matches_host(pattern: &str, name: &str) -> Option<bool> {
    let matches = |pattern: &str, name| {
        (!pattern.contains('\\') && !pattern.contains("[:")).then_some(())?;
        let options = MatchOptions {
            case_sensitive: false,
            ..MatchOptions::new()
        };
        let pattern = Pattern::new(&pattern.replace("[^", "[!")).ok()?;
        Some(pattern.matches_with(name, options))
    };
    match (pattern.split_once('.'), name.split_once('.')) {
        (None, None) | (Some(_), Some(_)) => matches(pattern, name),
        (None, Some((short, _))) => matches(pattern, short),
        (Some((first, _)), None) => {
            let start = first.split_inclusive('*').next().unwrap_or_default();
            matches(start, name).filter(|may_be| !may_be)
        }
    }
}
