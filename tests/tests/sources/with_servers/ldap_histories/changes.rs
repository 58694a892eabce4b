//! What administrators do to a directory, as LDIF with randomly chosen entries.

use fastrand::Rng;
use sup_tests::ldap::BASE;
use sup_tests::ssh_key;

use super::servers::Dialect;
use super::tree::Kind::{self, Group, Unit, User};
use super::tree::{Node, inside, outside};

/// Only a full read fetches so many bytes: the keys of the user `ballast`, who never changes.
pub const BALLAST: u64 = 200_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Add(Kind),
    /// With all that is under it.
    Delete(Kind),
    /// Another entry under the same DN.
    DeleteAndAdd(Kind),
    Rename(Kind),
    MoveWithin(Kind),
    MoveOut(Kind),
    MoveIn(Kind),
    Join(Kind),
    Leave,
    /// By `memberUid`, or in Active Directory by `primaryGroupID`.
    JoinWithoutDn,
    /// The group that one view's `access_filter` names.
    JoinOrLeaveCluster,
    SetAttributes,
    DisableOrEnable,
    CrossUserFilter,
    CrossAccessFilter,
    SetNetgroup,
    /// To an attribute that SUP does not read, as a logon is.
    Irrelevant,
}

impl Change {
    pub fn all() -> Vec<Self> {
        use Change::*;
        let of_any = [Add, Delete, Rename, MoveWithin, MoveOut, MoveIn];
        let mut all = of_any.map(|it| [User, Group, Unit].map(it)).concat();
        all.extend(
            [DeleteAndAdd, Join]
                .map(|it| [User, Group].map(it))
                .concat(),
        );
        all.extend([Leave, JoinWithoutDn, JoinOrLeaveCluster, SetAttributes]);
        all.extend([DisableOrEnable, CrossUserFilter, CrossAccessFilter]);
        all.extend([SetNetgroup, Irrelevant]);
        all
    }

    /// Whether the next sync must be a delta after these, with no outage.
    pub fn are_ordinary(changes: &[Self], dialect: Dialect) -> bool {
        use Change::*;
        match (dialect, changes) {
            // No server says what has become of the entries under a unit.
            _ if changes.iter().any(|it| {
                matches!(
                    it,
                    Delete(Unit) | Rename(Unit) | MoveWithin(Unit) | MoveOut(Unit) | MoveIn(Unit)
                )
            }) =>
            {
                false
            }
            // It is not believed if two changes name one entry, or SUP never saw a deleted one.
            (Dialect::Ds389, [Delete(_) | DeleteAndAdd(_)] | [_, _, ..]) => false,
            // Its `memberOf` plug-in writes a second time to an entry that has moved.
            (Dialect::Ds389, [Rename(_) | MoveWithin(_) | MoveOut(_) | MoveIn(_)]) => false,
            _ => true,
        }
    }
}

pub struct Author {
    pub rng: Rng,
    dialect: Dialect,
    /// Names and ids are never used twice, even after a restore.
    count: u32,
}

impl Author {
    pub fn new(seed: u64, dialect: Dialect) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            dialect,
            count: 0,
        }
    }

    /// The entries that stay where they are.
    pub fn fixtures(&mut self) -> String {
        let units = ["ou=staff", "ou=guests", "ou=teams"].map(inside);
        let tops = [format!("ou=site,{BASE}"), outside()];
        let mut ldif = String::from_iter(tops.iter().chain(&units).map(|it| self.entry(Unit, it)));
        let [anchor, ballast] = ["anchor", "ballast"].map(|it| self.staff(it));
        let keys = (0..BALLAST / 2000).map(|n| {
            let (attribute, comment) = (self.dialect.key_attribute(), "x".repeat(2000));
            format!("\n{attribute}: {}{comment}", ssh_key(n))
        });
        let keys = String::from_iter(keys);
        ldif += &self.entry(User, &anchor);
        ldif += &format!("{}{keys}\n\n", self.entry(User, &ballast).trim_end());
        ldif += &self.entry(Group, &inside("cn=cluster,ou=teams"));
        let netgroup = inside("cn=hosts,ou=teams");
        ldif + &format!("dn: {netgroup}\nobjectClass: nisNetgroup\ncn: hosts\n")
    }

    /// Writes that carry a restored server's counter past where it once stood.
    pub fn busywork(&mut self) -> String {
        let anchor = self.staff("anchor");
        String::from_iter((0..100).map(|_| set(&anchor, "description", &self.next().to_string())))
    }

    /// `None` if no entry is fit for it. The server may still refuse it, as when it makes a loop.
    pub fn write(&mut self, change: Change, tree: &[Node]) -> Option<String> {
        let number = self.next();
        let mut pick = |is_fit: &dyn Fn(&Node) -> bool| {
            (self.rng).choice(Vec::from_iter(tree.iter().filter(|it| is_fit(it))))
        };
        let movable = |kind| move |it: &Node| it.kind == kind && it.is_movable();
        let any = |kind| move |it: &Node| it.kind == kind;
        let seen = |kind| move |it: &Node| movable(kind)(it) && !it.is_outside();
        Some(match change {
            Change::Add(kind) => {
                let dn = format!(
                    "{},{}",
                    self.dialect.rdn(kind, number),
                    pick(&any(Unit))?.dn
                );
                self.entry(kind, &dn)
            }
            Change::Delete(kind) => {
                let top = &pick(&movable(kind))?.dn;
                let mut gone = Vec::from_iter(tree.iter().filter(|it| it.dn.ends_with(top)));
                gone.sort_by_key(|it| std::cmp::Reverse(it.dn.len()));
                String::from_iter(gone.iter().map(|it| delete(&it.dn)))
            }
            Change::DeleteAndAdd(kind) => {
                let dn = &pick(&seen(kind))?.dn;
                delete(dn) + &self.entry(kind, dn)
            }
            Change::Rename(kind) => {
                let (node, rdn) = (pick(&seen(kind))?, self.dialect.rdn(kind, number));
                let mut ldif = rename(node, &rdn, node.parent());
                if self.dialect == Dialect::Ad && kind != Unit && self.rng.bool() {
                    let dn = format!("{rdn},{}", node.parent());
                    ldif += &set(&dn, "sAMAccountName", &rdn["cn=".len()..]);
                }
                ldif
            }
            Change::MoveWithin(kind) | Change::MoveOut(kind) | Change::MoveIn(kind) => {
                let (from, to) = (Change::MoveIn(kind), Change::MoveOut(kind));
                let node = pick(&|it| movable(kind)(it) && it.is_outside() == (change == from))?;
                let unit = pick(&|it| {
                    let is_elsewhere = it.dn != node.parent() && !it.dn.ends_with(&node.dn);
                    it.kind == Unit && it.is_outside() == (change == to) && is_elsewhere
                })?;
                rename(node, node.rdn(), &unit.dn)
            }
            Change::Join(kind) => {
                let (group, member) = (pick(&any(Group))?, pick(&movable(kind))?);
                modify(&group.dn, "add", "member", &member.dn)
            }
            Change::Leave => {
                let group = pick(&|it| it.values("member").len() > 1)?;
                let mut members = group.values("member");
                members.retain(|it| !it.contains("=anchor,"));
                modify(&group.dn, "delete", "member", self.rng.choice(members)?)
            }
            Change::JoinWithoutDn => {
                let (group, user) = (pick(&any(Group))?, pick(&seen(User))?);
                match group.values("primaryGroupToken").first() {
                    None => modify(&group.dn, "add", "memberUid", user.name()),
                    Some(rid) => {
                        modify(&group.dn, "add", "member", &user.dn)
                            + &set(&user.dn, "primaryGroupID", rid)
                    }
                }
            }
            Change::JoinOrLeaveCluster => {
                let (group, user) = (pick(&|it| it.name() == "cluster")?, pick(&seen(User))?);
                let is_member = group.values("member").contains(&&*user.dn);
                let verb = if is_member { "delete" } else { "add" };
                modify(&group.dn, verb, "member", &user.dn)
            }
            Change::SetAttributes => {
                let (user, keys) = (pick(&seen(User))?, self.dialect.key_attribute());
                let key = format!("{keys}: {}\n", ssh_key(number.into()));
                let key = if self.rng.bool() { &key } else { "" };
                let shell = set(&user.dn, "loginShell", &format!("/bin/sh{number}"));
                format!("{}\n-\nreplace: {keys}\n{key}\n", shell.trim_end())
            }
            Change::DisableOrEnable => flip(pick(&seen(User))?, self.dialect.lock()),
            Change::CrossUserFilter => flip(pick(&seen(User))?, ["title", "gone", "here"]),
            Change::CrossAccessFilter => {
                flip(pick(&seen(User))?, ["departmentNumber", "hpc", "arts"])
            }
            Change::SetNetgroup => {
                let triple = format!("(node{number},,)");
                set(&inside("cn=hosts,ou=teams"), "nisNetgroupTriple", &triple)
            }
            Change::Irrelevant => set(
                &pick(&movable(User))?.dn,
                "description",
                &number.to_string(),
            ),
        })
    }

    fn next(&mut self) -> u32 {
        self.count += 1;
        self.count
    }

    fn staff(&self, name: &str) -> String {
        inside(&format!("{}={name},ou=staff", self.dialect.user_rdn()))
    }

    fn entry(&mut self, kind: Kind, dn: &str) -> String {
        let (name, id) = (dn.split(['=', ',']).nth(1).unwrap(), 20_000 + self.next());
        let anchor = self.staff("anchor");
        let mut lines = match (kind, self.dialect) {
            (Unit, _) => format!("objectClass: organizationalUnit\nou: {name}"),
            (User, Dialect::Ad) => {
                format!("objectClass: user\nsAMAccountName: {name}\nuserAccountControl: 544")
            }
            (User, _) => format!(
                "objectClass: account\nobjectClass: posixAccount\nobjectClass: extensibleObject\n\
                 uid: {name}\ncn: {name}\nuidNumber: {id}\ngidNumber: 100000\nhomeDirectory: /home/{name}"
            ),
            (Group, Dialect::Ad) => {
                format!("objectClass: group\nsAMAccountName: {name}\nmember: {anchor}")
            }
            (Group, _) => format!(
                "objectClass: groupOfNames\nobjectClass: posixGroup\n\
                 cn: {name}\ngidNumber: {id}\nmember: {anchor}"
            ),
        };
        if kind == User && self.rng.bool() {
            lines += "\ndepartmentNumber: hpc";
        }
        format!("dn: {dn}\n{lines}\n\n")
    }
}

fn modify(dn: &str, verb: &str, attribute: &str, value: &str) -> String {
    format!("dn: {dn}\nchangetype: modify\n{verb}: {attribute}\n{attribute}: {value}\n\n")
}

fn set(dn: &str, attribute: &str, value: &str) -> String {
    modify(dn, "replace", attribute, value)
}

fn flip(node: &Node, [attribute, one, other]: [&str; 3]) -> String {
    let has_one = node.values(attribute).contains(&one);
    set(&node.dn, attribute, if has_one { other } else { one })
}

fn delete(dn: &str) -> String {
    format!("dn: {dn}\nchangetype: delete\n\n")
}

fn rename(node: &Node, rdn: &str, parent: &str) -> String {
    let dn = &node.dn;
    format!(
        "dn: {dn}\nchangetype: modrdn\nnewrdn: {rdn}\ndeleteoldrdn: 1\nnewsuperior: {parent}\n\n"
    )
}
