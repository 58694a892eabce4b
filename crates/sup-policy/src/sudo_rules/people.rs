//! `sudoUser`, worked out to uids. A process keeps its groups for life, so a rule for a group would
//! go on holding in the open session of somebody who is locked.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use sup_cache::{Cache, Error, Group, Record};
use sup_model::tables::sudo_rules::{Glossary, SudoFlaw, SudoRule};

use super::host::is_in_domain;
use super::value::{Bounds, Value};
use crate::local_accounts::LocalAccounts;

/// Local accounts outside it belong to services.
const OF_PEOPLE: std::ops::Range<u32> = 1000..65534;

pub type Uids = BTreeSet<u32>;

#[derive(Clone, Copy)]
pub struct Local<'a> {
    pub accounts: &'a LocalAccounts,
    /// `[accounts] share_local`. Such an account has rules only while the source lets it in.
    pub shared: &'a [String],
}

/// Those whom one source's rules can reach on this host.
pub struct People<'a> {
    cache: &'a Cache<'a>,
    glossary: &'a Glossary,
    local: Option<&'a LocalAccounts>,
    nis_domain: Option<&'a str>,
    by_name: HashMap<&'a str, u32>,
    by_gid: HashMap<u32, Vec<u32>>,
    pub names: BTreeMap<u32, &'a str>,
    pub locals: Uids,
    /// `ALL`.
    pub everybody: Uids,
}

impl<'a> People<'a> {
    pub fn new(
        cache: &'a Cache<'a>,
        (glossary, rules): (&'a Glossary, &[SudoRule]),
        local: Option<Local<'a>>,
        nis_domain: Option<&'a str>,
        now: i64,
    ) -> Result<Self, Error> {
        let (mut accounts, mut locals) = (Vec::new(), Uids::new());
        for user in cache.users().iter() {
            let user = user?;
            let name = str::from_utf8(user.name()).map_err(|_| Error::Damaged)?;
            if cache.is_active(&user, now)? && !glossary.strangers.contains(name) {
                accounts.push((name, user.uid(), user.gid()));
            }
        }
        if let Some(local) = local {
            for (name, user) in local.accounts.users() {
                let is_shared = local.shared.iter().any(|it| it == name);
                if user.uid != 0 && !is_shared && cache.user_by_uid(user.uid)?.is_none() {
                    accounts.push((name, user.uid, user.gid));
                    locals.insert(user.uid);
                }
            }
        }
        let mut by_gid = HashMap::<_, Vec<_>>::default();
        (accounts.iter()).for_each(|&(_, uid, gid)| by_gid.entry(gid).or_default().push(uid));
        let services = Uids::from_iter(locals.iter().copied().filter(|it| !OF_PEOPLE.contains(it)));
        let uids = accounts.iter().map(|it| it.1);
        let mut people = Self {
            cache,
            glossary,
            local: local.map(|it| it.accounts),
            nis_domain,
            by_name: accounts.iter().map(|it| (it.0, it.1)).collect(),
            by_gid,
            names: accounts.iter().map(|it| (it.1, it.0)).collect(),
            locals,
            everybody: uids.filter(|it| !services.contains(it)).collect(),
        };
        // `ALL` hands nothing to a service, unless a rule names it and so others must deny it.
        let values = BTreeSet::from_iter(rules.iter().flat_map(|it| &it.role.users));
        let is_naming = |it: &&String| !services.is_empty() && *it != "ALL" && !it.starts_with('!');
        for value in values.into_iter().filter(is_naming) {
            let named = people.meant_by(value)?.narrow;
            people.everybody.extend(named.intersection(&services));
        }
        Ok(people)
    }

    pub fn of(&self, values: &[String], flaws: &mut Vec<SudoFlaw>) -> Result<Bounds<Uids>, Error> {
        let [mut listed, mut excepted] = <[Bounds<Uids>; 2]>::default();
        // sudo does not search for this one.
        for written in values.iter().filter(|it| *it != "!ALL") {
            let value = Value::of(written);
            // Nor for any other way to write a negation.
            let is_odd = written.len() != value.text.len() + usize::from(value.is_negated);
            let meant = self.meant_by(value.text)?.doubted_if(is_odd);
            if !meant.is_exact() {
                flaws.push(SudoFlaw::inexact("sudoUser", written));
            }
            let side = if value.is_negated {
                &mut excepted
            } else {
                &mut listed
            };
            side.narrow.extend(meant.narrow);
            side.wide.extend(meant.wide);
        }
        listed.narrow.retain(|it| !excepted.wide.contains(it));
        listed.wide.retain(|it| !excepted.narrow.contains(it));
        Ok(listed)
    }

    fn meant_by(&self, text: &str) -> Result<Bounds<Uids>, Error> {
        Ok(match text.split_at_checked(1) {
            _ if text == "ALL" => Bounds::exact(self.everybody.clone()),
            _ if text.starts_with("%:") => Bounds::at_most(self.everybody.clone()),
            Some(("#", digits)) => {
                let uid = id(digits).filter(|it| self.names.contains_key(it));
                Bounds::exact(uid.into_iter().collect())
            }
            Some(("%", name)) => self.group(text, name)?,
            Some(("+", _)) => self.netgroup(text),
            _ => self.user(text),
        })
    }

    fn called<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Uids {
        let uids = names.into_iter().filter_map(|it| self.by_name.get(it));
        uids.copied().collect()
    }

    fn user(&self, name: &str) -> Bounds<Uids> {
        let Some(meaning) = self.glossary.names.get(name) else {
            return Bounds::exact(self.called([name]));
        };
        let published = meaning.name.as_deref();
        let mut narrow = self.called(published.filter(|_| meaning.may_grant));
        // A local account that keeps the source's user off this host is somebody else.
        narrow.retain(|it| !self.locals.contains(it));
        let wide = self.called(published.into_iter().chain([name]));
        Bounds { narrow, wide }
    }

    fn group(&self, text: &str, name: &str) -> Result<Bounds<Uids>, Error> {
        let (meaning, gid) = (
            self.glossary.names.get(text),
            name.strip_prefix('#').and_then(id),
        );
        let cached = |name: &str| self.cache.groups().by_name(name.as_bytes());
        let granting = meaning
            .filter(|it| it.may_grant)
            .and_then(|it| it.name.as_deref());
        let own = granting.map(cached).transpose()?.flatten();
        let mut narrow = self.members(own)?;
        narrow.extend(self.with_primary(gid));
        let mut wide = self.members(match gid {
            Some(gid) => self.cache.group_by_gid(gid)?,
            None => cached(name)?,
        })?;
        for (local_name, local) in self.local.iter().flat_map(|it| it.groups()) {
            if local_name == name || Some(local.gid) == gid {
                // Of two groups with one name, nobody can say which is meant.
                let is_meant = meaning.is_none() || own.is_some_and(|it| it.gid() == local.gid);
                let side = if is_meant { &mut narrow } else { &mut wide };
                side.extend(self.called(local.members.iter().map(String::as_str)));
                side.extend(self.with_primary(Some(local.gid)));
            }
        }
        match meaning.map(|it| &it.people) {
            Some(Some(people)) => wide.extend(self.called(people.iter().map(String::as_str))),
            Some(None) => wide.extend(&self.everybody),
            None => {}
        }
        wide.extend(&narrow);
        Ok(Bounds { narrow, wide })
    }

    fn members(&self, group: Option<Group<'_>>) -> Result<Uids, Error> {
        let Some(group) = group else {
            return Ok(Uids::new());
        };
        let mut uids = self.called(group.members()?.filter_map(|it| str::from_utf8(it).ok()));
        uids.extend(self.with_primary(Some(group.gid())));
        Ok(uids)
    }

    fn with_primary(&self, gid: Option<u32>) -> &[u32] {
        (gid.and_then(|it| self.by_gid.get(&it))).map_or(&[], Vec::as_slice)
    }

    fn netgroup(&self, text: &str) -> Bounds<Uids> {
        let (netgroup, mut all) = (self.glossary.netgroups.get(text), Bounds::<Uids>::default());
        let triples = netgroup.iter().flat_map(|it| &it.triples);
        let here = triples.filter(|[_, _, domain]| is_in_domain(domain, self.nis_domain));
        for name in BTreeSet::from_iter(here.map(|[_, user, _]| user.as_str())) {
            let meant = match name {
                "" => Bounds::exact(self.everybody.clone()),
                name => self.user(name),
            };
            all.narrow.extend(meant.narrow);
            all.wide.extend(meant.wide);
        }
        if !netgroup.is_some_and(|it| it.is_whole) {
            all.wide.extend(&self.everybody);
        }
        all
    }
}

/// The server compares it as text, so `#07` is nobody.
fn id(digits: &str) -> Option<u32> {
    digits
        .parse()
        .ok()
        .filter(|it: &u32| it.to_string() == digits)
}
