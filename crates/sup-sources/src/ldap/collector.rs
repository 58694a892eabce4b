//! Gathers one server's entries into records, and settles what only all of them together show.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;
use sup_model::checked::Moment;
use sup_model::findings::{Bar, Finding, Kind, Problem};
use sup_model::origin::Origin;
use sup_model::records::{Handle, RawId, RawRecords};
use sup_net::ldap::{Entry, dn};
use sup_policy::reads::Screening;

use super::idmap::{self, Block, Collision, IdMapping};
use super::lists;
use super::password;
use super::preset::Preset;
use super::schema::Schema;
use super::sid::Sid;
use super::vendors::ad::{self, PrimaryGroups};
use super::vendors::authentik::VirtualGroups;
use super::vendors::{glauth, google};

/// Entries must be added in the order of their kinds.
pub struct Collector<'a> {
    schema: &'a Schema,
    /// The DNs of the users who pass `access_filter`, if there is one.
    permitted: Option<Arc<HashSet<String>>>,
    now: Moment,
    next_start: Option<Moment>,
    records: RawRecords,
    screening: Option<Screening>,
    used_blocks: BTreeSet<Block>,
    primary_groups: PrimaryGroups,
    virtual_groups: VirtualGroups,
    /// The DNs of the users and of the members so far, so that each is held once.
    handles: HashSet<Arc<str>>,
}

impl<'a> Collector<'a> {
    pub fn new(schema: &'a Schema, has_access_filter: bool) -> Self {
        Self {
            schema,
            permitted: has_access_filter.then(Arc::default),
            now: sup_engine::now(),
            next_start: None,
            records: RawRecords::default(),
            screening: None,
            used_blocks: BTreeSet::new(),
            primary_groups: PrimaryGroups::default(),
            virtual_groups: VirtualGroups::default(),
            handles: HashSet::default(),
        }
    }

    /// For entries that come from a server, and not from the mirror. `now` is when the run began.
    pub fn screening(self, now: Moment) -> Self {
        Self {
            screening: Some(Screening::new(now)),
            ..self
        }
    }

    /// Once all have been added. `None` if `finish` may yet change a user.
    pub fn take_screening(&mut self) -> Option<Screening> {
        (self.screening.take()).filter(|_| self.virtual_groups.is_idle())
    }

    /// For another thread, once the permitted users have been added.
    pub fn sibling(&self) -> Self {
        Self {
            permitted: self.permitted.clone(),
            now: self.now,
            ..Self::new(self.schema, false)
        }
    }

    pub fn append(&mut self, mut sibling: Self) {
        self.records.users.append(&mut sibling.records.users);
        self.records.groups.append(&mut sibling.records.groups);
        self.records.findings.append(&mut sibling.records.findings);
        self.next_start = self.next_start.into_iter().chain(sibling.next_start).min();
        self.used_blocks.append(&mut sibling.used_blocks);
        self.primary_groups.append(sibling.primary_groups);
        self.virtual_groups.append(sibling.virtual_groups);
    }

    pub fn expect_users(&mut self, count: usize) {
        self.records.users.reserve_exact(count);
    }

    pub fn add(&mut self, kind: lists::Kind, entry: &Entry) {
        match kind {
            lists::Kind::Permitted => {
                (self.permitted.iter_mut())
                    .for_each(|it| _ = Arc::make_mut(it).insert(entry.dn.clone()));
            }
            lists::Kind::Users => self.add_user(entry),
            lists::Kind::Groups => self.add_group(entry),
            lists::Kind::Netgroups => {
                (self.records.netgroups).push(self.schema.netgroups.read(entry))
            }
            lists::Kind::Table(place) => {
                let table = &self.schema.tables[usize::from(place)];
                table.reader.read(entry, &mut self.records.tables);
            }
        }
    }

    pub fn permits_nobody(&self) -> bool {
        self.permitted.as_ref().is_some_and(|it| it.is_empty())
    }

    /// The DNs that groups list, and no user or group has.
    pub fn dangling_members(&self) -> Vec<String> {
        let mut dangling = HashSet::from_iter(&self.handles);
        let users = self.records.users.iter().map(|it| &it.handle);
        let known = users.chain(self.records.groups.iter().map(|it| &it.handle));
        known.flatten().for_each(|it| _ = dangling.remove(&it.0));
        dangling.into_iter().map(ToString::to_string).collect()
    }

    fn add_user(&mut self, entry: &Entry) {
        let (schema, sid) = (self.schema, self.schema.sid(entry));
        let is_ad = schema.preset == Preset::Ad;
        if is_ad && ad::is_machine(entry) || self.is_system_rid(sid.as_ref()) {
            return;
        }
        let mut user = schema.user(entry);
        let start = schema.marks.apply(entry, self.now, &mut user);
        self.next_start = self.next_start.into_iter().chain(start).min();
        if schema.inactive_limit {
            let origin = || Origin::Named(password::LIMIT.join(" + ").into());
            password::ageing(entry).limit(&mut user, self.now, origin);
        }
        if (self.permitted.as_ref()).is_some_and(|dns| !dns.contains(&entry.dn)) {
            user.disable(Bar::FailsAccessFilter);
        }

        let principal = sid.as_ref().and_then(Sid::principal);
        let primary_group =
            principal.and_then(|user| ad::primary_group(entry, &schema.primary_group, user));
        user.inactive |= is_ad && principal.is_some_and(ad::is_nobodys_account);
        if is_ad && schema.marks.misses_account_control(entry) {
            let finding = Finding::new(Kind::User, &user.name, Problem::HiddenAccountControl);
            self.records.findings.push(finding.at(user.origin.clone()));
        }

        // With no gid a user gets their uid, once `admit` has seen that no group has it.
        let gid_sid = primary_group.filter(|_| matches!(schema.id_mapping, IdMapping::Sid(_)));
        user.uid = self.id(user.uid, sid);
        user.gid = self.id(user.gid, gid_sid.map(Sid::Principal));
        if let Some(group) = primary_group {
            self.primary_groups.add(group, &user);
        }
        self.virtual_groups.note_user(entry, &user);
        self.screening.iter_mut().for_each(|it| it.add(&mut user));
        self.records.users.push(user);
    }

    fn add_group(&mut self, entry: &Entry) {
        if self.schema.preset == Preset::Ad && ad::is_distribution_list(entry) {
            return;
        }
        let schema = self.schema;
        let (mut group, sid) = (
            schema.group(entry, |dn| self.shared_handle(dn)),
            schema.sid(entry),
        );
        if let Some(principal) = sid.as_ref().and_then(Sid::principal) {
            group
                .members
                .handles
                .extend(self.primary_groups.members(principal));
        }
        group.members.is_wider = sid.as_ref().is_some_and(ad::is_stock_group);
        let sid = sid.filter(|sid| !self.is_system_rid(Some(sid)));
        group.gid = self.id(group.gid, sid);
        let is_google = schema.preset == Preset::Google;
        let note = google::disarm_if_made_by_user(entry, is_google, &mut group);
        self.records.findings.extend(note);
        let real = self.virtual_groups.set_aside(entry, group);
        self.records.groups.extend(real);
    }

    fn shared_handle(&mut self, dn: &str) -> Handle {
        if self.handles.is_empty() {
            let users = self.records.users.iter();
            self.handles
                .extend(users.filter_map(|it| Some(it.handle.as_ref()?.0.clone())));
        }
        let known =
            |handles: &HashSet<Arc<str>>, text: &str| handles.get(text).cloned().map(Handle);
        known(&self.handles, dn).unwrap_or_else(|| {
            let handle = dn::handle(dn);
            known(&self.handles, &handle.0).unwrap_or_else(|| {
                self.handles.insert(handle.0.clone());
                handle
            })
        })
    }

    /// The second since 1970 at which the next account becomes valid. That moves no change marker.
    pub fn next_start(&self) -> i64 {
        self.next_start.map_or(i64::MAX, Moment::second)
    }

    pub fn finish(mut self) -> Result<RawRecords, Collision> {
        if let IdMapping::Sid(slices) = self.schema.id_mapping {
            slices.check(&self.used_blocks)?;
        }
        glauth::make_twins_identical(&mut self.records.groups);
        self.virtual_groups.settle(&mut self.records);
        (self.schema.tables.iter()).for_each(|it| it.reader.finish(&mut self.records.tables));
        Ok(self.records)
    }

    fn id(&mut self, of_attribute: RawId, sid: Option<Sid>) -> RawId {
        let id = match (self.schema.id_mapping, sid) {
            (IdMapping::Attributes, _) => of_attribute,
            (_, None | Some(Sid::Builtin)) => RawId::Missing,
            (_, Some(Sid::Unreadable(text))) => RawId::Unreadable(text),
            (IdMapping::Rid, Some(Sid::Principal(principal))) => RawId::Number(principal.rid),
            (IdMapping::Sid(slices), Some(Sid::Principal(principal))) => {
                self.used_blocks.insert(slices.block(principal));
                RawId::Number(slices.id(principal))
            }
        };
        idmap::shift(id, self.schema.id_offset)
    }

    /// Whether this is one of the accounts that every domain has, and its RID would put it among
    /// the node's system accounts. Refusing those would warn on every run with nothing to mend.
    fn is_system_rid(&self, sid: Option<&Sid>) -> bool {
        const FIRST_ORDINARY_ID: u32 = 1000;
        let (schema, principal) = (self.schema, sid.and_then(Sid::principal));
        matches!(
            (schema.preset, schema.id_mapping),
            (Preset::Ad, IdMapping::Rid)
        ) && principal.is_some_and(|it| it.rid.saturating_add(schema.id_offset) < FIRST_ORDINARY_ID)
    }
}
