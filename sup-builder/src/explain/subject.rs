//! Who is asked about. One word may mean several, and each of them is a subject of its own.

use sup_cache::Record;
use sup_io::text::lossy;
use sup_model::checked::fold_case;
use sup_model::findings::{IdField, Kind};
use sup_model::generation::View;
use sup_model::origin::Origin;
use sup_policy::ledger::{Book, Holder};
use sup_policy::local_accounts::LocalAccounts;
use sup_policy::obstacles::{Decision, Told};

/// One user or group.
pub struct Subject {
    pub field: IdField,
    /// As it was asked for, or that which an id stands for.
    pub name: String,
    pub identity: Identity,
}

pub enum Identity {
    /// Whoever has this name on a node. A name in the source is never compared with it.
    Name(String),
    /// The holder of this id in the ledger, whose name has passed to somebody else.
    Id(u32),
    /// A record that has no account.
    Record(Origin),
}

impl Subject {
    pub fn named(field: IdField, name: &str) -> Self {
        Self {
            field,
            name: name.into(),
            identity: Identity::Name(name.into()),
        }
    }

    /// On a node.
    pub fn own_name(&self) -> Option<&str> {
        match &self.identity {
            Identity::Name(name) => Some(name),
            _ => None,
        }
    }

    pub fn record(&self) -> Option<&Origin> {
        match &self.identity {
            Identity::Record(origin) => Some(origin),
            _ => None,
        }
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.own_name().is_some_and(|own| is_same(own, name))
    }

    pub fn is_holder(&self, holder: &Holder) -> bool {
        self.is_called(&holder.name) || matches!(self.identity, Identity::Id(id) if id == holder.id)
    }

    /// The findings about it, each with whether it keeps anybody out.
    pub fn told(&self, decision: &Decision<'_>) -> Vec<(Told, bool)> {
        match (self.record(), self.field) {
            (Some(origin), _) => decision.told_at(origin),
            (None, IdField::Uid) => decision.told(Kind::User, &|it| self.is_called(it)),
            (None, IdField::Gid) => decision.told(Kind::Group, &|it| self.is_called(it)),
        }
    }

    fn is_same_as(&self, other: &Self) -> bool {
        match (&self.identity, &other.identity) {
            (Identity::Name(a), Identity::Name(b)) => is_same(a, b),
            (Identity::Id(a), Identity::Id(b)) => a == b,
            (Identity::Record(a), Identity::Record(b)) => a == b,
            _ => false,
        }
    }
}

/// All that can tell whom a word means.
pub struct Finder<'a> {
    /// As it is, and as a sync would leave it.
    pub books: [&'a Book; 2],
    pub local: &'a LocalAccounts,
    pub view: Option<&'a View<'a>>,
    pub decision: Option<&'a Decision<'a>>,
}

impl Finder<'_> {
    /// Those whom `wanted` means, besides whoever has it as their name on a node.
    pub fn others(&self, field: IdField, wanted: &str) -> Vec<Subject> {
        let by_id = wanted.parse().ok().map(|id| self.with_id(field, id));
        let by_name = self.in_source(field, wanted).into_iter();
        let by_name = by_name.map(|identity| Subject {
            identity,
            ..Subject::named(field, wanted)
        });
        let mut all = vec![Subject::named(field, wanted)];
        for subject in by_id.into_iter().flatten().chain(by_name) {
            if !all.iter().any(|it| it.is_same_as(&subject)) {
                all.push(subject);
            }
        }
        all.split_off(1)
    }

    pub fn holders(&self, field: IdField) -> impl Iterator<Item = &Holder> {
        (self.books.into_iter()).flat_map(move |it| it.register(field).iter())
    }

    fn identity_of(&self, field: IdField, holder: &Holder) -> Identity {
        let named = || self.holders(field).filter(|it| it.state.holds_name());
        let has_passed = !named().any(|it| it.id == holder.id && it.name == holder.name)
            && named().any(|it| is_same(&it.name, &holder.name));
        match has_passed {
            true => Identity::Id(holder.id),
            false => Identity::Name(holder.name.to_string()),
        }
    }

    fn with_id(&self, field: IdField, id: u32) -> Vec<Subject> {
        let holders = (self.holders(field)).filter(|it| it.ids().any(|own| own == id));
        let holders = holders.map(|it| Subject {
            identity: self.identity_of(field, it),
            ..Subject::named(field, &it.name)
        });
        // A node has no ledger.
        let cached = self.view.and_then(|view| match field {
            IdField::Uid => Some(lossy(view.cache.user_by_uid(id).ok()??.name())),
            IdField::Gid => Some(lossy(view.cache.group_by_gid(id).ok()??.name())),
        });
        let users = self.decision.iter().flat_map(|it| &it.directory.users);
        let users = users.filter(|it| field == IdField::Uid && it.uid.get() == id);
        let names = (self.local.holder(field, id).into_iter())
            .chain(cached.as_deref())
            .chain(users.map(|it| it.name.as_str()));
        Vec::from_iter(holders.chain(names.map(|it| Subject::named(field, it))))
    }

    /// Those whom the source calls so.
    fn in_source(&self, field: IdField, wanted: &str) -> Vec<Identity> {
        let is_wanted = |it: &Holder| it.state.holds_name() && is_same(&it.name, wanted);
        let namesakes = Vec::from_iter(self.holders(field).filter(|it| is_wanted(it)));
        let holders = self.holders(field).filter(|it| {
            is_same(it.name_in_source(), wanted)
                && it.source_name.is_some()
                && !namesakes.iter().any(|other| other.id == it.id)
        });
        let mut all = Vec::from_iter(holders.map(|it| self.identity_of(field, it)));
        let Some(decision) = self.decision else {
            return all;
        };
        // For those whom no ledger has.
        let published = match field {
            IdField::Uid => decision.rules.spelling.published(wanted),
            IdField::Gid => decision.rules.group_name(wanted),
        };
        if !(self.holders(field)).any(|it| it.state.holds_name() && is_same(&it.name, &published)) {
            all.push(Identity::Name(published.into()));
        }
        if field == IdField::Uid {
            all.extend(with_label(decision, wanted));
        }
        all
    }
}

/// The users whose record SUP's messages call so: by a DN, an address or a SCIM `userName`.
fn with_label(decision: &Decision<'_>, wanted: &str) -> Vec<Identity> {
    let is_wanted = |origin: &&Origin| {
        matches!(origin, Origin::Named(label) if is_same(label, wanted)
            || label.rsplit_once(", id ").is_some_and(|it| is_same(it.0, wanted)))
    };
    let users = decision.directory.users.iter().zip(decision.user_origins);
    let users = users.filter_map(|(user, origin)| Some((user, origin.as_ref().filter(is_wanted)?)));
    let users = Vec::from_iter(users);
    let is_taken = decision.user(&|it| is_same(it, wanted)).is_some();
    // A name that nobody has leads to its refused records by itself.
    let refused = (decision.findings.iter())
        .filter(|it| it.kind == Kind::User && it.problem.keeps_out())
        .filter(|it| is_taken || !is_same(&it.name, wanted))
        .filter_map(|it| it.origin.as_ref().filter(is_wanted))
        .filter(|origin| !users.iter().any(|it| it.1 == *origin));
    let accounts = (users.iter()).map(|it| Identity::Name(it.0.name.as_str().into()));
    Vec::from_iter(accounts.chain(refused.cloned().map(Identity::Record)))
}

pub fn is_same(a: &str, b: &str) -> bool {
    fold_case(a) == fold_case(b)
}
