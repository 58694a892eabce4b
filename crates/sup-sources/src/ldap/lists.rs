//! The lists that a read consists of, and whether a feed can follow each.

use sup_net::ldap::{Entry, Search};

use super::keys::OptionalKind;
use super::schema::Schema;
use super::search::Searches;

/// They name other entries, and the server rewrites them when those change.
const LINKS: &[&str] = &[
    "memberOf",
    "isMemberOf",
    "groupMembership",
    "nsRole",
    "entryDN",
    "distinguishedName",
    "manager",
    "directReports",
    "managedObjects",
];
/// The server works them out when asked, or writes them without telling a feed.
const COMPUTED: &[&str] = &[
    "msDS-User-Account-Control-Computed",
    "msDS-UserPasswordExpiryTimeComputed",
    "msDS-UserPasswordExpired",
    "ms-DS-UserAccountAutoLocked",
    "msDS-memberTransitive",
    "msDS-memberOfTransitive",
    "tokenGroups",
    "lastLogon",
    "logonCount",
    "badPwdCount",
    "hasSubordinates",
    "numSubordinates",
];
/// From such a URL, the `dynlist` and `autogroup` overlays make up a group's members.
const MEMBER_URLS: [&str; 2] = ["memberURL", "labeledURI"];

/// In the order in which they are read.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// The users who pass `access_filter`. Only the server can judge a filter, by its matching rules.
    Permitted,
    Users,
    Groups,
    Netgroups,
    /// By its place in `Schema::tables`.
    Table(u8),
}

impl Kind {
    const USUAL: [Self; 4] = [Self::Permitted, Self::Users, Self::Groups, Self::Netgroups];

    /// In `Lists::all`, and in a row of the mirror.
    pub fn place(self) -> u8 {
        match self {
            Self::Permitted => 0,
            Self::Users => 1,
            Self::Groups => 2,
            Self::Netgroups => 3,
            Self::Table(place) => place + 4,
        }
    }

    pub fn at(place: u8) -> Self {
        (Self::USUAL.get(usize::from(place)).copied()).unwrap_or_else(|| Self::Table(place - 4))
    }
}

pub struct List<'a> {
    pub kind: Kind,
    pub noun: &'static str,
    pub search: Search,
    /// Those that records are made from.
    pub attributes: Vec<&'a str>,
    /// A missing base gives a warning.
    pub is_optional: bool,
}

pub struct Lists<'a> {
    pub schema: &'a Schema,
    /// By `Kind`.
    pub all: Vec<List<'a>>,
    pub has_access_filter: bool,
}

impl<'a> Lists<'a> {
    pub fn new(searches: &Searches, schema: &'a Schema) -> Self {
        let list = |kind, noun, search: &Search, attributes, optional: Option<_>| List {
            kind,
            noun,
            search: search.clone(),
            attributes,
            is_optional: optional.is_some_and(|it| searches.optional.contains(&it)),
        };
        let permitted = searches.permitted_users();
        let (has_access_filter, permitted) = (
            permitted.is_some(),
            permitted.unwrap_or(Search {
                bases: Vec::new(),
                ..searches.users
            }),
        );
        let mut all = vec![
            list(
                Kind::Permitted,
                "permitted users",
                &permitted,
                Vec::new(),
                None,
            ),
            list(
                Kind::Users,
                "users",
                &searches.users,
                schema.user_attributes(),
                None,
            ),
            list(
                Kind::Groups,
                "groups",
                &searches.groups,
                schema.group_attributes(),
                Some(OptionalKind::Group),
            ),
            list(
                Kind::Netgroups,
                "netgroups",
                &searches.netgroups,
                schema.netgroups.attributes(),
                Some(OptionalKind::Netgroup),
            ),
        ];
        let tables = schema.tables.iter().zip(&searches.tables).zip(0..);
        all.extend(tables.map(|((table, search), place)| {
            let attributes = table.attributes.iter().map(String::as_str).collect();
            list(Kind::Table(place), table.noun, search, attributes, None)
        }));
        Self {
            schema,
            all,
            has_access_filter,
        }
    }

    pub fn of(&self, kind: Kind) -> &List<'a> {
        &self.all[usize::from(kind.place())]
    }

    pub fn bases(&self) -> Vec<&str> {
        let bases = self.all.iter().flat_map(|it| &it.search.bases);
        bases.map(|it| it.dn.as_str()).collect()
    }

    /// Whether they may change with no write at all.
    pub fn are_computed(&self) -> bool {
        self.all.iter().any(|list| {
            let mut filters = list.search.bases.iter().map(|it| &it.filter);
            filters.any(|it| it.mentions(|word| is_among(word, COMPUTED)))
                || list.reads_any(COMPUTED)
        })
    }

    /// Whether what an entry holds may change with a write to another.
    pub fn read_links(&self) -> bool {
        self.all.iter().any(|list| list.reads_any(LINKS))
    }
}

impl<'a> List<'a> {
    fn reads_any(&self, names: &[&str]) -> bool {
        (self.attributes.iter()).any(|it| is_among(it.as_bytes(), names))
    }

    /// Whether an entry may enter or leave it with a write to another.
    pub fn is_filtered_by_links(&self) -> bool {
        let is_link = |word: &[u8]| is_among(word, LINKS) || word.contains(&b'=');
        (self.search.bases.iter()).any(|it| it.filter.mentions(is_link))
    }

    /// With those that `further` names, and those that `is_dynamic` needs.
    pub fn attributes_and(&self, further: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
        let urls = MEMBER_URLS
            .into_iter()
            .filter(|_| self.kind == Kind::Groups);
        let is_new = |it: &&str| !is_among(it.as_bytes(), &self.attributes);
        let further = further.into_iter().chain(urls).filter(is_new);
        let all = Vec::from_iter(self.attributes.iter().copied().chain(further));
        // To ask for none is to ask for all.
        if all.is_empty() { vec!["1.1"] } else { all }
    }

    pub fn is_dynamic(&self, entry: &Entry) -> bool {
        let is_search = |url: &[u8]| {
            url.get(..5)
                .is_some_and(|it| it.eq_ignore_ascii_case(b"ldap:"))
        };
        self.kind == Kind::Groups && MEMBER_URLS.iter().any(|it| entry.values(it).any(is_search))
    }
}

fn is_among(word: &[u8], names: &[&str]) -> bool {
    (names.iter()).any(|it| it.as_bytes().eq_ignore_ascii_case(word))
}
