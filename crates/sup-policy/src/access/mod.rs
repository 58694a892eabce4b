//! One node's view of the `Directory`: who has which grant, and what its local accounts rule out.
//! A pure function of its arguments.

mod denials;
mod first_release;
mod grants;
mod host_rules;
#[cfg(test)]
mod host_rules_tests;
mod people;
#[cfg(test)]
pub(crate) mod test_host;
#[cfg(test)]
mod tests;

use sup_cache::{
    Account, Contents, Grant, GroupEntry, NetgroupEntry, OverrideRow, PasswordEntry, UserEntry,
};
use sup_model::checked::{
    Gid, GroupName, Moment, NameFault, bars_login, fold_case, is_privileged_group,
};
use sup_model::directory::{Directory, ForNodes, GroupIdentity, Netgroup, Standing, User};
use sup_model::findings::{Finding, IdField, Kind, Problem};
use sup_model::nesting::{self, TooManyMemberships};
use sup_model::overrides::rows_of;

use crate::accounts::Accounts;
use crate::local_accounts::{LocalAccounts, LocalUser};
use crate::root_groups::is_root_group;
use grants::Others;

pub use denials::Denial;
pub use grants::{Access, AccessKeys};
pub use host_rules::{HostLoss, Ruling, Whereabouts, host_losses};

pub const NOLOGIN: &str = "/usr/sbin/nologin";

/// A group of this node alone, whose members are the sudoers.
#[derive(Clone)]
pub struct SudoGroup {
    pub name: GroupName,
    pub gid: Gid,
}

/// What a node knows besides the directory.
pub struct Node<'a, 'b> {
    pub access: &'a Access,
    pub rules: &'a Accounts,
    pub local: &'a LocalAccounts,
    pub sudo_group: Option<&'a SudoGroup>,
    /// Whether a first login would make this folder, and must not.
    pub is_unsafe_home: &'b dyn Fn(&str) -> bool,
    /// The directory came in a snapshot, so this node's `min_id` and the like are yet to be applied.
    pub was_admitted_elsewhere: bool,
    /// The locks and grants that hold here, in order.
    pub overrides: &'b [OverrideRow],
    pub now: Moment,
}

impl<'a> Node<'a, '_> {
    pub fn view(
        &self,
        directory: &'a Directory,
        findings: &mut Vec<Finding>,
    ) -> Result<Contents<'a>, TooManyMemberships> {
        let gids = self.published_gids(directory, findings);
        let counts = |index: usize| {
            let group = &directory.groups[index];
            group.counts(gids[index].is_some() || self.rules.ignores_group(group.identity.name()))
        };
        let mut grants = self.access.grants(directory, counts, findings);
        let overrides = self.add_personal_grants(directory, &mut grants);

        let mut users = Vec::with_capacity(directory.users.len());
        let (mut passwords, mut personal_groups) = (Vec::new(), Vec::new());
        // The place in `users` of each directory user who may be a member.
        let mut places = vec![None; directory.users.len()];
        for ((user, grant), place) in directory.users.iter().zip(grants).zip(&mut places) {
            if let Some(entry) =
                self.user_entry(user, grant, &directory.for_nodes, &overrides, findings)
            {
                let is_active = entry.account.grant != Grant::Parked;
                if is_active || self.resolves_whole(user, &overrides) {
                    *place = u32::try_from(users.len()).ok();
                }
                if is_active {
                    // A shared local account keeps its own password.
                    passwords.extend(password(user).filter(|_| !self.local.has_user(entry.name)));
                }
                personal_groups.extend(self.personal_group(user, &entry));
                users.push(entry);
            }
        }

        let flattened = nesting::flatten(directory, counts, |index| gids[index].is_some())?;
        let groups = directory.groups.iter().zip(gids).zip(flattened);
        let groups = groups.filter_map(|((group, gid), all)| {
            let (gid, mut members) = (gid?, Vec::with_capacity(all.len()));
            members.extend(all.iter().filter_map(|&user| places[user as usize]));
            let name = group.identity.name();
            // A job or an open session needs no login to use such a group.
            if self.access.resolves_others() && self.gives_root(name, gid) {
                members.retain(|&it| users[it as usize].account.grant != Grant::Parked);
            }
            Some(GroupEntry { name, gid, members })
        });
        let mut groups = Vec::from_iter(groups.chain(personal_groups));
        groups.extend(self.sudo_group(&users, findings));
        groups.sort_by_key(|group| group.name);
        Ok(Contents {
            users,
            groups,
            netgroups: directory.netgroups.iter().map(netgroup).collect(),
            passwords,
            hides_members: self.rules.hides_members,
            overrides,
            tables: directory.tables.bytes(),
        })
    }

    /// Gives the overrides, each grant with what its user has besides.
    fn add_personal_grants(
        &self,
        directory: &Directory,
        grants: &mut [Option<Grant>],
    ) -> Vec<OverrideRow> {
        let mut rows = self.overrides.to_vec();
        if rows.iter().all(OverrideRow::parks) {
            return rows;
        }
        let denied = self.access.denials.places(directory, &mut Vec::new());
        for ((user, held), place) in directory.users.iter().zip(grants).zip(0..) {
            let (uid, besides) = (user.uid.get(), held.unwrap_or(Grant::Parked));
            let from = rows.partition_point(|it| it.uid < uid);
            let own = rows[from..].iter_mut().take_while(|it| it.uid == uid);
            for row in own.filter(|it| !it.parks() && denied.binary_search(&place).is_err()) {
                row.besides = besides;
                *held = Some(row.kind.grant()).max(*held);
            }
        }
        rows
    }

    fn is_shut_out(&self, user: &User, overrides: &[OverrideRow]) -> bool {
        let rows = rows_of(user.uid.get(), overrides);
        user.is_parked_at(self.now) || rows.iter().any(OverrideRow::parks)
    }

    /// Whether they keep their shell and groups if they have no grant.
    fn resolves_whole(&self, user: &User, overrides: &[OverrideRow]) -> bool {
        self.access.resolves_others() && !self.is_shut_out(user, overrides)
    }

    fn gives_root(&self, name: &str, gid: u32) -> bool {
        is_root_group(name)
            || self
                .local
                .holder(IdField::Gid, gid)
                .is_some_and(is_root_group)
    }

    fn personal_group(&self, user: &User, entry: &UserEntry<'a>) -> Option<GroupEntry<'a>> {
        let name = user.has_personal_group.then_some(entry.name)?;
        // Under `primary_gid` the entry's gid is everybody's. A shared account's is the local one.
        let gid = match self.local.has_user(name) {
            true => entry.gid,
            false => user.gid.get(),
        };
        let has_room = self.local.has_room_for_group(name, gid)
            && self.spare_sudo_group(name, gid).is_ok()
            && !self.rules.ignores_group(name);
        has_room.then(|| GroupEntry {
            name,
            gid,
            members: Vec::new(),
        })
    }

    /// The gid under which each group appears on this node, if it does.
    fn published_gids(
        &self,
        directory: &Directory,
        findings: &mut Vec<Finding>,
    ) -> Vec<Option<u32>> {
        let gids = directory.groups.iter().map(|group| {
            let GroupIdentity::Posix { name, gid } = &group.identity else {
                return None;
            };
            // Whoever chose its name must not join the local group by it.
            if !group.may_grant && self.rules.shares(name.as_str()) {
                return None;
            }
            let mut report = |it| findings.push(Finding::new(Kind::Group, name.as_str(), it));
            if self.rules.ignores_group(name.as_str()) {
                report(Problem::IgnoredGroup);
                return None;
            }
            let local = (self.local.place_group(name, *gid, self.rules))
                .and_then(|gid| self.spare_sudo_group(name.as_str(), gid).map(|()| gid))
                .and_then(|gid| self.check_again(name.as_str(), None, None).map(|()| gid))
                .map_err(&mut report)
                .ok()?;
            // Nobody shares a group such as `docker` but for its rights.
            if local != gid.get()
                && !is_privileged_group(name.as_str())
                && self.rules.groups.gid_of(name.as_str()) != Some(local)
            {
                let own = gid.get();
                report(Problem::SharedLocalGid { own, local });
            }
            Some(local)
        });
        gids.collect()
    }

    fn sudo_group(
        &self,
        users: &[UserEntry<'a>],
        findings: &mut Vec<Finding>,
    ) -> Option<GroupEntry<'a>> {
        let (name, gid) = self.sudo_group.map(|it| (it.name.as_str(), it.gid.get()))?;
        let local = (
            self.local.id_of(IdField::Gid, name),
            self.local.holder(IdField::Gid, gid),
        );
        if local != (None, None) && local != (Some(gid), Some(name)) {
            findings.push(Finding::new(Kind::Group, name, Problem::SudoGroupClash));
            return None;
        }
        let sudoers = users
            .iter()
            .zip(0..)
            .filter(|(user, _)| user.account.grant >= Grant::Sudo);
        Some(GroupEntry {
            name,
            gid,
            members: sudoers.map(|(_, place)| place).collect(),
        })
    }

    fn check_again(&self, name: &str, uid: Option<u32>, gid: Option<u32>) -> Result<(), Problem> {
        if !self.was_admitted_elsewhere {
            return Ok(());
        }
        if !self.rules.allow_numeric_names && name.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(Problem::BadName(NameFault::Numeric));
        }
        self.rules.check_user_ids(uid, gid)
    }

    /// The source must have no way into it but the grant.
    fn spare_sudo_group(&self, name: &str, gid: u32) -> Result<(), Problem> {
        let is_hit =
            |it: &SudoGroup| it.gid.get() == gid || fold_case(it.name.as_str()) == fold_case(name);
        match self.sudo_group.is_some_and(is_hit) {
            true => Err(Problem::SudoGroups),
            false => Ok(()),
        }
    }

    fn user_entry(
        &self,
        user: &'a User,
        grant: Option<Grant>,
        for_nodes: &ForNodes,
        overrides: &[OverrideRow],
        findings: &mut Vec<Finding>,
    ) -> Option<UserEntry<'a>> {
        let name = user.name.as_str();
        if self.rules.ignores_user(name) {
            findings.push(Finding::new(Kind::User, name, Problem::IgnoredUser));
            return None;
        }
        // A leaver is in no group, and is kept so that their files have a name.
        if grant.is_none()
            && self.access.others == Others::Absent
            && user.standing != Standing::Left
        {
            return None;
        }
        let refuse = |problem| findings.push(Finding::new(Kind::User, name, problem));
        let own_choice = self.rules.primary_gid;
        let gid = own_choice.or(for_nodes.primary_gid).unwrap_or(user.gid);
        let unchosen = own_choice.is_none().then_some(gid.get());
        let shared = self
            .local
            .place_user(user, unchosen, self.rules)
            .and_then(|shared| {
                if shared.is_none() {
                    self.check_again(name, Some(user.uid.get()), unchosen)?;
                }
                self.spare_sudo_group("", gid.get()).map(|()| shared)
            })
            .map_err(refuse)
            .ok()?;
        let grant = grant.filter(|_| !self.is_shut_out(user, overrides));
        let active = |grant| active(user, grant, user.end_under(overrides));
        let mut entry = match (grant, shared) {
            (Some(grant), None) => UserEntry {
                shell: self.shell(user, for_nodes, findings),
                ..active(grant)
            },
            (Some(grant), Some(local)) => {
                let mut entry = as_local(active(grant), local);
                // The local shell would open to these keys what the source's keeps shut.
                if self.rules.is_personal_bar(&user.shell) && !bars_login(entry.shell) {
                    entry.keys.clear();
                }
                return Some(entry);
            }
            // A warning about their shell would be of no use where they cannot log in.
            (None, None) if self.resolves_whole(user, overrides) => UserEntry {
                shell: self.shell(user, for_nodes, &mut Vec::new()),
                ..parked(user)
            },
            (None, None) => parked(user),
            // A local account is not SUP's to park. It only loses what the source gave it.
            (None, Some(_)) => return None,
        };
        entry.gid = gid.get();
        if (self.is_unsafe_home)(entry.home) {
            findings.push(Finding::new(Kind::User, entry.name, Problem::UnsafeHome));
            entry.home = "/";
        }
        Some(entry)
    }

    /// The lists are for the source's shells, not for those that settings give.
    fn shell(&self, user: &'a User, for_nodes: &ForNodes, findings: &mut Vec<Finding>) -> &'a str {
        let (rules, own): (&'a Accounts, _) = (self.rules, user.shell.as_str());
        let replacement = (rules.shell_lists.as_ref())
            .filter(|_| rules.shell.is_none() && !for_nodes.unjudged_shells.contains(&user.uid))
            .and_then(|lists| lists.replacement(&user.shell, self.local.lists_shell(own)));
        replacement.map_or(own, |(shell, reason)| {
            findings.push(Finding::new(Kind::User, user.name.as_str(), reason));
            shell
        })
    }
}

fn password(user: &User) -> Option<PasswordEntry<'_>> {
    user.password.as_ref().map(|password| PasswordEntry {
        name: user.name.as_str(),
        uid: user.uid.get(),
        hash: password.hash(),
        ageing: password.ageing(),
    })
}

fn netgroup(netgroup: &Netgroup) -> NetgroupEntry<'_> {
    NetgroupEntry {
        name: netgroup.name.as_str(),
        triples: netgroup
            .triples
            .iter()
            .map(|triple| triple.fields())
            .collect(),
        netgroups: netgroup
            .netgroups
            .iter()
            .map(|name| name.as_str())
            .collect(),
    }
}

fn parked(user: &User) -> UserEntry<'_> {
    UserEntry {
        name: user.name.as_str(),
        uid: user.uid.get(),
        gid: user.gid.get(),
        gecos: user.gecos.as_str(),
        home: user.home.as_str(),
        shell: NOLOGIN,
        account: Account::PARKED,
        keys: Vec::new(),
    }
}

fn active(user: &User, grant: Grant, end: Option<Moment>) -> UserEntry<'_> {
    let expiry = end.map(Moment::day);
    UserEntry {
        shell: user.shell.as_str(),
        account: Account { expiry, grant },
        keys: user.keys.iter().map(|key| key.as_str()).collect(),
        ..parked(user)
    }
}

/// Repeats the local passwd line, so that the order in nsswitch.conf makes no difference to it.
fn as_local<'a>(entry: UserEntry<'a>, local: &'a LocalUser) -> UserEntry<'a> {
    UserEntry {
        uid: local.uid,
        gid: local.gid,
        gecos: &local.gecos,
        home: &local.home,
        shell: &local.shell,
        ..entry
    }
}
