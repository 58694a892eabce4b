//! FreeIPA's host access rules, as a further condition for a grant.

mod book;
mod losses;

use sup_model::directory::{Directory, UserIndex};
use sup_model::findings::{Finding, HostRuleFault, Kind, Problem};
use sup_model::origin::Origin;
use sup_model::tables::host_rules::{HostName, Realm, Rule, Selection};
use sup_model::tables::{Table, Tables};

use book::{Book, Rulebook};
pub use losses::{HostLoss, host_losses};

/// The host for which the rules are asked.
#[derive(Clone, Default)]
pub enum Whereabouts {
    /// `host_rules = false`.
    Exempt,
    /// Under this name, or else under the one that the kernel has.
    Here(Option<HostName>),
    /// For the cluster's services, any one will do.
    #[default]
    Anywhere,
}

/// What the rules say of one user on this host.
#[derive(Debug, PartialEq, Eq)]
pub struct Ruling {
    /// As FreeIPA knows it, or else as it calls itself.
    pub host: Result<String, String>,
    pub allowed_by: Vec<String>,
    pub denied_by: Vec<String>,
    /// Whether they may log in on some host.
    pub is_allowed_somewhere: bool,
}

impl Ruling {
    pub fn admits(&self) -> bool {
        !self.allowed_by.is_empty() && self.denied_by.is_empty()
    }
}

impl Whereabouts {
    fn name(&self) -> Option<String> {
        match self {
            Self::Here(name) => Some(
                name.as_ref()
                    .map_or_else(sup_io::host::name, HostName::to_string),
            ),
            Self::Exempt | Self::Anywhere => None,
        }
    }

    /// Those whom the rules keep out, ascending.
    pub fn barred(&self, directory: &Directory) -> Vec<UserIndex> {
        let Some(book) = self.book(directory) else {
            return Vec::new();
        };
        let name = self.name();
        let hosts = Vec::from_iter(
            book.realms
                .iter()
                .map(|it| it.realm.identify(name.as_ref()?)),
        );
        book.users_where(|case| match name {
            Some(_) => !book.admits(case, hosts[case.realm]),
            None => !book.admits_somewhere(case),
        })
    }

    /// Those whom a host must keep out that cannot tell which it is, ascending.
    pub fn barred_somewhere(&self, directory: &Directory) -> Vec<UserIndex> {
        let barred = |book: Book| book.users_where(|case| !book.admits(case, None));
        self.book(directory).map(barred).unwrap_or_default()
    }

    fn book(&self, directory: &Directory) -> Option<Book> {
        (!matches!(self, Self::Exempt)).then(|| Book::of(directory))?
    }

    /// `None` if no rules govern them here.
    pub fn ruling(&self, directory: &Directory, user: UserIndex) -> Option<Ruling> {
        let (name, book) = (self.name()?, self.book(directory)?);
        let case = book.case_of(user)?;
        let host = book.realms[case.realm].realm.identify(&name);
        let names = |allows| {
            let rules = book
                .rules_of(case)
                .filter(|it| it.allows == allows && it.covers(host));
            rules.map(|it| it.name.clone()).collect()
        };
        Some(Ruling {
            allowed_by: names(true),
            denied_by: names(false),
            is_allowed_somewhere: book.admits_somewhere(case),
            host: host.map(HostName::to_string).ok_or(name),
        })
    }

    /// How this host stands in each realm: in words, and with what is amiss. `feeds_services` says
    /// that Slurm and the like follow its view.
    pub fn standing(
        &self,
        tables: Tables<&[u8]>,
        feeds_services: bool,
    ) -> Vec<(String, Vec<Finding>)> {
        let (realms, name) = match tables.encoded(Table::HostRules) {
            [] => return Vec::new(),
            _ => (Rulebook::all(tables), self.name()),
        };
        let each = realms.iter().filter_map(|it| {
            Some(standing(
                &it.realm,
                &it.rules,
                name.as_ref()?,
                feeds_services,
            ))
        });
        each.collect()
    }
}

fn standing(
    realm: &Realm,
    rules: &[Rule],
    name: &str,
    feeds_services: bool,
) -> (String, Vec<Finding>) {
    let host = realm.identify(name);
    let shown = host.map_or(name, HostName::as_str);
    let applying = rules
        .iter()
        .filter(|it| it.allows && it.covers(host))
        .count();
    let tell_hosts_apart = rules.iter().any(|it| it.hosts != Selection::All);
    let faults = [
        (host.is_none() && tell_hosts_apart).then(|| HostRuleFault::UnknownHost(name.into())),
        (applying == 0).then(|| HostRuleFault::NoneHere(shown.into())),
        (feeds_services && tell_hosts_apart).then_some(HostRuleFault::ServicesFollowHost),
    ];
    let findings = faults.into_iter().flatten().map(|fault| {
        let finding = Finding::new(Kind::Row(Table::HostRules), "", Problem::HostRule(fault));
        finding.at(Origin::Named(realm.name.as_str().into()))
    });
    let words = format!(
        "{applying} of {} for sshd let people in on {shown}",
        rules.len()
    );
    (words, findings.collect())
}
