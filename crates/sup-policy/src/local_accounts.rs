//! This node's own accounts, which always win over the source's.

use std::ops::RangeInclusive;

use foldhash::{HashMap, HashSet};
use sup_io::text;
use sup_model::checked::{Gid, GroupName, Uid, fold_case, is_privileged_group};
use sup_model::directory::User;
use sup_model::findings::{IdField, Problem};

use crate::accounts::Accounts;
use crate::local_subids::LocalRange;

pub struct LocalUser {
    pub uid: u32,
    pub gid: u32,
    pub gecos: String,
    pub home: String,
    pub shell: String,
}

pub(crate) struct LocalGroup {
    pub gid: u32,
    pub members: Vec<String>,
}

pub struct LocalAccounts {
    users: Table<LocalUser>,
    groups: Table<LocalGroup>,
    shells: HashSet<String>,
    /// For `subid_pool` to keep clear of.
    pub(crate) subids: Vec<RangeInclusive<u32>>,
}

/// One file. As in glibc, the first line with a name or an id is the one that answers.
struct Table<T> {
    /// By folded name, since sudo matches names without case. Holds the name as written, too.
    by_name: HashMap<String, (String, T)>,
    by_id: HashMap<u32, String>,
}

impl<T> Table<T> {
    fn parse(text: &str, entry: impl Fn(u32, &[&str]) -> T) -> Self {
        let (mut by_name, mut by_id) = (HashMap::default(), HashMap::default());
        // Root is local even where the file is missing, as in a bare container.
        let lines = text::content_lines(text)
            .map(|(_, line)| line)
            .chain(["root:x:0"]);
        for line in lines {
            let fields: Vec<&str> = line.split([':', '\0']).collect();
            if let [name, _password, id, rest @ ..] = &fields[..]
                && let Ok(id) = id.trim().parse()
            {
                let named = || ((*name).to_owned(), entry(id, rest));
                by_name.entry(fold_case(name).into()).or_insert_with(named);
                by_id.entry(id).or_insert_with(|| (*name).to_owned());
            }
        }
        Self { by_name, by_id }
    }

    fn named(&self, name: &str) -> Option<&(String, T)> {
        self.by_name.get(&*fold_case(name))
    }

    fn holder(&self, id: u32) -> Option<&str> {
        self.by_id.get(&id).map(String::as_str)
    }
}

impl LocalAccounts {
    pub fn parse(passwd: &str, group: &str) -> Self {
        let user = |uid, rest: &[&str]| {
            let field = |at: usize| rest.get(at).copied().unwrap_or_default();
            LocalUser {
                uid,
                gid: field(0).parse().unwrap_or(0),
                gecos: field(1).into(),
                home: field(2).into(),
                shell: field(3).into(),
            }
        };
        let with_members = |gid, rest: &[&str]| {
            let members = rest
                .first()
                .into_iter()
                .flat_map(|it| it.split_terminator(','));
            let members = members.map(|it| it.trim().into()).collect();
            LocalGroup { gid, members }
        };
        Self {
            users: Table::parse(passwd, user),
            groups: Table::parse(group, with_members),
            shells: HashSet::default(),
            subids: Vec::new(),
        }
    }

    /// From the text of /etc/shells.
    pub fn with_shells(self, shells: &str) -> Self {
        let shells = text::content_lines(shells).map(|(_, line)| line.into());
        Self {
            shells: shells.collect(),
            ..self
        }
    }

    /// From the text of /etc/subuid or /etc/subgid.
    pub fn add_subids(&mut self, text: &str) {
        self.subids
            .extend(LocalRange::in_file(text).map(|it| it.ids));
    }

    pub(crate) fn lists_shell(&self, shell: &str) -> bool {
        self.shells.contains(shell)
    }

    pub fn holder(&self, field: IdField, id: u32) -> Option<&str> {
        if field == IdField::Uid {
            self.users.holder(id)
        } else {
            self.groups.holder(id)
        }
    }

    pub fn has_id(&self, field: IdField, id: u32) -> bool {
        self.holder(field, id).is_some()
    }

    pub fn id_of(&self, field: IdField, name: &str) -> Option<u32> {
        match field {
            IdField::Uid => self.users.named(name).map(|(_, user)| user.uid),
            IdField::Gid => self.groups.named(name).map(|(_, group)| group.gid),
        }
    }

    pub fn users(&self) -> impl Iterator<Item = (&str, &LocalUser)> {
        self.users.by_name.values().map(|it| (&*it.0, &it.1))
    }

    pub(crate) fn groups(&self) -> impl Iterator<Item = (&str, &LocalGroup)> {
        self.groups.by_name.values().map(|it| (&*it.0, &it.1))
    }

    /// Uids and gids, primary ones included.
    pub fn ids(&self) -> impl Iterator<Item = u32> {
        let primary_gids = self.users.by_name.values().map(|(_, user)| user.gid);
        (self
            .users
            .by_id
            .keys()
            .chain(self.groups.by_id.keys())
            .copied())
        .chain(primary_gids)
    }

    /// For a personal group, which gives way to anything and is never shared.
    pub(crate) fn has_room_for_group(&self, name: &str, gid: u32) -> bool {
        self.is_free_group_name(name) && !self.has_id(IdField::Gid, gid)
    }

    pub(crate) fn is_free_group_name(&self, name: &str) -> bool {
        !is_privileged_group(name) && self.groups.named(name).is_none()
    }

    pub fn has_user(&self, name: &str) -> bool {
        self.users.named(name).is_some()
    }

    /// Whether a user may appear on this node, and if so the local account that they share. `gid` is
    /// their primary gid, unless this node's own settings have chosen that.
    pub(crate) fn place_user(
        &self,
        user: &User,
        gid: Option<u32>,
        rules: &Accounts,
    ) -> Result<Option<&LocalUser>, Problem> {
        let (name, uid) = (user.name.as_str(), user.uid.get());
        if let Some((local_name, local)) = self.users.named(name) {
            if local_name != name || !rules.shares(name) {
                return Err(Problem::LocalName);
            }
            let is_ordinary = Uid::new(local.uid).is_some() && Gid::new(local.gid).is_some();
            let is_shareable = is_ordinary && self.users.holder(local.uid) == Some(name);
            return is_shareable
                .then_some(Some(local))
                .ok_or(Problem::NotShareable);
        }
        // `admit` spared a shared name these checks, for the sake of a local account that is not here.
        if rules.shares(name) {
            rules.check_user_ids(Some(uid), gid)?;
        }
        if let Some(holder) = self.users.holder(uid) {
            return Err(Problem::LocalId(IdField::Uid, uid, holder.into()));
        }
        // A shared group takes members from the source, primary ones included.
        if let Some(gid) = gid
            && !self.groups.holder(gid).is_some_and(|it| rules.shares(it))
        {
            self.check_gid(gid, rules)?;
        }
        Ok(None)
    }

    /// The gid under which a group may appear on this node.
    pub(crate) fn place_group(
        &self,
        name: &GroupName,
        gid: Gid,
        rules: &Accounts,
    ) -> Result<u32, Problem> {
        let (name, gid) = (name.as_str(), gid.get());
        let is_shared = rules.shares(name);
        if !is_shared && is_privileged_group(name) {
            return Err(Problem::PrivilegedName);
        }
        match self.groups.named(name) {
            None => {
                rules.check_id(IdField::Gid, gid)?;
                self.check_gid(gid, rules).map(|()| gid)
            }
            Some((local_name, _)) if local_name != name => Err(Problem::LocalGroupName),
            Some((_, local)) if is_shared => Gid::new(local.gid)
                .map(Gid::get)
                .ok_or(Problem::NotShareable),
            Some((_, local)) if local.gid == gid && rules.allow_gids.contains(&gid) => Ok(gid),
            Some(_) => Err(Problem::LocalGroupName),
        }
    }

    fn check_gid(&self, gid: u32, rules: &Accounts) -> Result<(), Problem> {
        match self.groups.holder(gid) {
            Some(holder) if !rules.allow_gids.contains(&gid) => {
                Err(Problem::LocalId(IdField::Gid, gid, holder.into()))
            }
            _ => Ok(()),
        }
    }
}
