//! The rows that are written, and the checks on reading them.

use std::collections::HashSet;
use std::io;

use serde::ser::SerializeSeq;
use serde::{Deserialize, Serialize, Serializer};
use sup_io::quota::Quota;
use sup_io::text::Printable;

use super::bulletin::Bulletin;
use super::error::DecodeError;
use super::group_row::GroupRow;
use super::user_row::UserRow;
use super::wire::Cursor;
use super::{
    additions, limits, plain_facts, primary_gid, reasons, recent_ids, released_groups, stand_in,
    whole_groups,
};
use crate::checked::{GroupName, NetgroupName, SshKey, Triple, fold_case};
use crate::directory::{Directory, ForNodes, Netgroup, RefusedNames, User};
use crate::lineage::Lineage;
use crate::tables::Tables;

/// Unpacked. A million users with a key each take about a fifth of it.
pub const MOST_BYTES: usize = 1 << 30;

/// A body is the defaults, the users, the keys of all users in their order, and then this. Apart, the
/// keys pack better. `limits` knows these fields too. Anything new goes into `additions`.
#[derive(Serialize, Deserialize)]
struct LastFields<'a> {
    #[serde(borrow)]
    groups: Vec<GroupRow<'a>>,
    netgroups: Vec<NetgroupRow<'a>>,
    refused: RefusedNames,
    lineage: Lineage,
}

#[derive(Serialize, Deserialize)]
struct NetgroupRow<'a> {
    name: &'a str,
    #[serde(borrow)]
    triples: Vec<[&'a str; 3]>,
    netgroups: Vec<&'a str>,
}

pub struct Contents {
    pub directory: Directory,
    /// `[access]` and `[node]`, as TOML.
    pub defaults: String,
    /// The directory does not have it applied.
    pub bulletin: Bulletin,
}

/// A list of this length, which is written without being made.
struct Listed<F>(usize, F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Listed<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(Some(self.0))?;
        self.1().try_for_each(|it| list.serialize_element(&it))?;
        list.end()
    }
}

/// No password hash is among it.
pub fn encode(directory: &Directory, defaults: &str) -> io::Result<Vec<u8>> {
    let Directory {
        users,
        groups: _,
        nesting_depth: _,
        netgroups,
        tables,
        refused,
        lineage,
        for_nodes,
    } = directory;
    let groups = released_groups::of(directory).map_err(io::Error::other)?;
    let last = LastFields {
        groups: groups.iter().map(|it| GroupRow::of(it)).collect(),
        netgroups: netgroups.iter().map(NetgroupRow::of).collect(),
        refused: refused.clone(),
        lineage: lineage.clone(),
    };
    let keys = || users.iter().flat_map(|it| &it.keys).map(SshKey::as_str);
    let rows = Listed(users.len(), || users.iter().map(UserRow::of));
    let fields = (defaults, rows, Listed(keys().count(), keys), last);
    let plain = bincode::serde::encode_to_vec(fields, bincode::config::standard());
    let with_additions = |mut plain| {
        additions::append(users, &mut plain)?;
        reasons::append(&refused.reasons, &mut plain)?;
        recent_ids::append(&lineage.recent, &mut plain)?;
        whole_groups::append(directory, &groups, &mut plain)?;
        primary_gid::append(for_nodes.primary_gid, &mut plain)?;
        plain.extend_from_slice(tables.bytes());
        plain_facts::append(&refused.plain, &mut plain).map(|()| plain)
    };
    match plain.and_then(with_additions) {
        Ok(plain) if plain.len() <= MOST_BYTES => Ok(plain),
        Ok(_) => Err(io::Error::other("it would hold more than 1 GiB")),
        Err(cause) => Err(io::Error::other(cause)),
    }
}

/// For nodes of every release, where those of the first need something in place of `defaults`.
pub fn encode_with(
    stand_in: &stand_in::StandIn,
    directory: &Directory,
    defaults: &str,
) -> io::Result<Vec<u8>> {
    let mut changed = directory.clone();
    let addition = (stand_in.put_into(&mut changed, defaults)).map_err(io::Error::other)?;
    let mut plain = encode(&changed, &stand_in.defaults)?;
    plain.extend(addition);
    Ok(plain)
}

fn bad(kind: &str, name: &str) -> DecodeError {
    let name = Printable(name);
    DecodeError::Malformed(format!("its {kind} \"{name}\" breaks the rules"))
}

/// With the defaults. Their lists must have passed `limits`.
fn read_users<'a>(from: &mut Cursor<'a>) -> Result<(&'a str, Vec<User>), DecodeError> {
    let mut find = || {
        let (defaults, count, rows) = (from.text()?, from.length()?, from.clone());
        (0..count).try_for_each(|_| UserRow::skip(from).map(drop))?;
        let keys = (0..from.length()?).map(|_| from.text());
        Some((defaults, count, rows, keys.collect::<Option<Vec<_>>>()?))
    };
    let (defaults, count, mut rows, keys) = find().ok_or_else(DecodeError::unreadable)?;
    let (mut users, mut keys) = (Vec::with_capacity(count), &keys[..]);
    for _ in 0..count {
        let row = UserRow::read(&mut rows).ok_or_else(DecodeError::unreadable)?;
        users.push(row.check(&mut keys).ok_or_else(|| bad("user", row.name))?);
    }
    Ok((defaults, users))
}

pub fn decode(plain: &[u8], quota: Quota) -> Result<Contents, DecodeError> {
    limits::check(plain, quota)?;
    let mut cursor = Cursor::new(plain);
    let (written_defaults, mut users) = read_users(&mut cursor)?;
    let rest = plain.get(cursor.at()..).unwrap_or_default();
    let config = bincode::config::standard().with_limit::<MOST_BYTES>();
    let (body, len): (LastFields<'_>, _) = bincode::serde::borrow_decode_from_slice(rest, config)?;
    let rest = rest.get(len..).unwrap_or_default();
    additions::apply(rest, &mut users)?;
    let counts = (users.len(), body.groups.len());
    let groups = (body.groups.iter())
        .map(|row| (row.check(counts, GroupName::plain)).ok_or_else(|| bad("group", row.name)));
    let mut groups = groups.collect::<Result<_, _>>()?;
    let nesting_depth = whole_groups::restore(rest, &mut groups, users.len(), quota)?;
    let netgroups =
        (body.netgroups.iter()).map(|row| row.check().ok_or_else(|| bad("netgroup", row.name)));
    if !are_distinct(&users) {
        return Err(DecodeError::Malformed(
            "two of its users share a name or a uid".into(),
        ));
    }
    let mut directory = Directory {
        users,
        groups,
        nesting_depth,
        netgroups: netgroups.collect::<Result<_, _>>()?,
        tables: (Tables::within(rest).checked())
            .map_err(|it| DecodeError::Malformed(Printable(&it.to_string()).to_string()))?,
        refused: RefusedNames {
            plain: plain_facts::among(rest),
            reasons: reasons::among(rest),
            ..body.refused
        },
        lineage: Lineage {
            recent: recent_ids::among(rest),
            ..body.lineage
        },
        for_nodes: ForNodes {
            primary_gid: primary_gid::among(rest)?,
            ..ForNodes::default()
        },
    };
    if !has_distinct_groups(&directory) {
        return Err(DecodeError::Malformed(
            "two of its groups share a name, or its netgroups are out of order".into(),
        ));
    }
    let bulletin = Bulletin::take_out(rest, &mut directory, quota)?;
    let defaults = stand_in::take_back(rest, &mut directory)?;
    let defaults = defaults.unwrap_or(written_defaults).into();
    Ok(Contents {
        directory,
        defaults,
        bulletin,
    })
}

fn are_distinct(users: &[User]) -> bool {
    let mut uids = Vec::from_iter(users.iter().map(|user| user.uid));
    uids.sort_unstable();
    // Names in order can be twins only if one of them has another form when folded.
    let is_among = |name: &str| {
        users
            .binary_search_by(|it| it.name.as_str().cmp(name))
            .is_ok()
    };
    let mut folded = HashSet::new();
    let mut unfolded = users
        .iter()
        .map(|it| (it.name.as_str(), fold_case(it.name.as_str())))
        .filter(|(name, fold)| name != fold);
    uids.is_sorted_by(|a, b| a < b)
        && users.is_sorted_by(|a, b| a.name < b.name)
        && unfolded.all(|(_, fold)| !is_among(&fold) && folded.insert(fold))
}

/// As far as a cache needs it, in which a personal group is one like any other.
fn has_distinct_groups(directory: &Directory) -> bool {
    let groups = directory.groups.iter().map(|group| &group.identity);
    let mut published = groups.filter(|it| it.gid().is_some());
    let mut owners = directory.users.iter().filter(|it| it.has_personal_group);
    let mut names = HashSet::new();
    published.all(|group| names.insert(group.name()))
        && owners.all(|user| !names.contains(user.name.as_str()))
        && (directory.netgroups).is_sorted_by(|a, b| a.name.as_str() < b.name.as_str())
}

impl<'a> NetgroupRow<'a> {
    fn of(netgroup: &'a Netgroup) -> Self {
        Self {
            name: netgroup.name.as_str(),
            triples: netgroup.triples.iter().map(Triple::fields).collect(),
            netgroups: netgroup
                .netgroups
                .iter()
                .map(NetgroupName::as_str)
                .collect(),
        }
    }

    fn check(&self) -> Option<Netgroup> {
        let triples = self
            .triples
            .iter()
            .map(|it| Triple::new(&format!("({})", it.join(","))));
        let netgroups = self.netgroups.iter().map(|it| NetgroupName::new(it).ok());
        Some(Netgroup {
            name: NetgroupName::new(self.name).ok()?,
            triples: triples.collect::<Option<_>>()?,
            netgroups: netgroups.collect::<Option<_>>()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As the format's page has it.
    #[derive(Serialize)]
    struct Body<'a> {
        defaults: &'a str,
        users: Vec<UserRow<'a>>,
        keys: Vec<&'a str>,
        groups: Vec<GroupRow<'a>>,
        netgroups: Vec<NetgroupRow<'a>>,
        refused: RefusedNames,
        lineage: Lineage,
    }

    fn user(name: &str, uid: u32) -> UserRow<'_> {
        UserRow {
            name,
            uid,
            gid: 100,
            gecos: "",
            home: "/home/x",
            shell: "/bin/sh",
            expiry: Some(3),
            standing: 2,
            has_personal_group: true,
            key_count: 0,
        }
    }

    fn bytes(change: impl FnOnce(&mut Body<'static>)) -> Vec<u8> {
        let mut body = Body {
            defaults: "[access]",
            users: vec![user("Bo", 2000), user("ann", 2001)],
            keys: Vec::new(),
            groups: vec![GroupRow {
                name: "g",
                gid: Some(3000),
                may_grant: true,
                member_gaps: vec![0, 0],
                subgroup_gaps: vec![0],
            }],
            netgroups: vec![NetgroupRow {
                name: "n",
                triples: vec![["h", "", "-"]],
                netgroups: vec!["m"],
            }],
            refused: RefusedNames::default(),
            lineage: Lineage::default(),
        };
        change(&mut body);
        bincode::serde::encode_to_vec(body, bincode::config::standard()).unwrap()
    }

    #[test]
    fn a_body_comes_back_whole_and_later_fields_are_skipped() {
        let plain = bytes(|_| {});
        let contents = decode(&[&plain[..], b"later"].concat(), Quota::AMPLE).unwrap();
        assert_eq!(contents.directory.groups[0].members, [0, 1]);
        assert_eq!(
            encode(&contents.directory, &contents.defaults).unwrap(),
            plain
        );
    }

    #[test]
    fn what_breaks_a_rule_is_refused_though_it_is_signed() {
        let changes: [fn(&mut Body<'static>); _] = [
            |it| it.users[0].uid = 0,
            |it| it.users[0].gid = 0,
            |it| it.users[0].uid = 2001,
            |it| it.users[0].name = "Ann",
            |it| it.users[0].name = "zed",
            |it| it.users[0].name = "B:0:0",
            |it| it.users[0].shell = "/bin/sh\nroot",
            |it| it.users[0].expiry = Some(0),
            |it| it.users[0].standing = 4,
            |it| it.users[0].key_count = 1,
            |it| (it.users[0].key_count, it.keys) = (1, vec!["no key"]),
            |it| it.groups[0].gid = Some(0),
            |it| it.groups[0].name = "R&D",
            |it| it.groups[0].member_gaps = vec![2],
            |it| it.groups[0].member_gaps = vec![0, u32::MAX],
            |it| it.groups[0].subgroup_gaps = vec![1],
            |it| it.netgroups[0].triples[0][0] = "a,b",
        ];
        for (place, change) in changes.into_iter().enumerate() {
            assert!(
                decode(&bytes(change), Quota::AMPLE).is_err(),
                "change {place}"
            );
        }
    }

    #[test]
    fn groups_that_no_cache_could_hold_are_refused() {
        fn netgroup(name: &str) -> NetgroupRow<'_> {
            NetgroupRow {
                name,
                triples: Vec::new(),
                netgroups: Vec::new(),
            }
        }
        let changes: [fn(&mut Body<'static>); _] = [
            |it| it.groups[0].name = "ann",
            |it| {
                it.groups.push(GroupRow {
                    member_gaps: Vec::new(),
                    subgroup_gaps: Vec::new(),
                    ..it.groups[0]
                });
            },
            |it| it.netgroups.push(netgroup("n")),
            |it| it.netgroups.push(netgroup("m")),
        ];
        for (place, change) in changes.into_iter().enumerate() {
            assert!(
                decode(&bytes(change), Quota::AMPLE).is_err(),
                "change {place}"
            );
        }
        assert!(decode(&bytes(|it| it.netgroups.push(netgroup("o"))), Quota::AMPLE).is_ok());
    }

    #[test]
    fn no_damage_makes_the_decoder_panic() {
        let (plain, mut rng) = (bytes(|_| {}), fastrand::Rng::with_seed(7));
        let refused = (0..20_000).filter(|_| {
            let mut damaged = plain.clone();
            (0..3).for_each(|_| {
                damaged[rng.usize(..plain.len())] =
                    *rng.choice(&[0, 1, 58, 251, 252, 253, 255]).unwrap()
            });
            decode(&damaged, Quota::AMPLE).is_err()
        });
        assert!(refused.count() > 10_000);
    }
}
