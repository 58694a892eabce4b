//! The rules, and which of them name each user. Users whom the same rules name are one case, which is
//! judged once.

use foldhash::HashMap;
use smallvec::SmallVec;
use sup_model::directory::{Directory, UserIndex};
use sup_model::nesting::{self, Reach};
use sup_model::tables::host_rules::{
    Governed, HostName, HostRule, Members, Realm, Rule, Selection,
};
use sup_model::tables::{Table, Tables};

pub struct Rulebook {
    pub realm: Realm,
    pub rules: Vec<Rule>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Case {
    /// A place in `Book::realms`.
    pub realm: usize,
    /// Places among its rules.
    rules: SmallVec<[usize; 2]>,
}

pub struct Book {
    pub realms: Vec<Rulebook>,
    cases: Vec<Case>,
    /// For each user who is governed, a place in `cases`.
    case_numbers: Vec<Option<usize>>,
}

impl Rulebook {
    /// Rows that cannot be read govern everybody, and let nobody in.
    pub fn all(tables: Tables<&[u8]>) -> Vec<Self> {
        let closed = |error| {
            vec![HostRule::Realm(Realm {
                name: format!("the cache ({error})"),
                governs: Governed::AllBut([].into()),
                hosts: [].into(),
            })]
        };
        let mut all = Vec::<Self>::new();
        for row in tables.rows().unwrap_or_else(closed) {
            match (row, all.last_mut()) {
                (HostRule::Realm(realm), _) => all.push(Self {
                    realm,
                    rules: Vec::new(),
                }),
                (HostRule::Rule(rule), Some(last)) => last.rules.push(rule),
                (HostRule::Rule(_), None) => {}
            }
        }
        all
    }

    fn governs(&self, name: &str) -> bool {
        match &self.realm.governs {
            Governed::AllBut(names) => !names.contains(name),
            Governed::Only(names) => names.contains(name),
        }
    }
}

impl Book {
    /// `None` if no source has rules.
    pub fn of(directory: &Directory) -> Option<Self> {
        if directory.tables.encoded(Table::HostRules).is_empty() {
            return None;
        }
        let realms = Rulebook::all(Tables::within(directory.tables.bytes()));
        let mut own = Vec::from_iter(directory.users.iter().map(|user| {
            let realm = realms
                .iter()
                .position(|it| it.governs(user.name.as_str()))?;
            let rules = SmallVec::new();
            Some(Case { realm, rules })
        }));
        let groups = directory
            .groups
            .iter()
            .zip(0..)
            .filter(|it| !it.0.is_refused());
        let groups = HashMap::from_iter(groups.map(|(it, place)| (it.identity.name(), place)));
        for (realm, rulebook) in realms.iter().enumerate() {
            for (number, rule) in rulebook.rules.iter().enumerate() {
                let note = |user: usize| {
                    let case = own[user].as_mut().filter(|it| it.realm == realm);
                    if let Some(case) = case.filter(|it| it.rules.last() != Some(&number)) {
                        case.rules.push(number);
                    }
                };
                match &rule.people {
                    Selection::All => (0..directory.users.len()).for_each(note),
                    Selection::Only(members) => {
                        places(members, rule.allows, &groups, directory).for_each(note)
                    }
                }
            }
        }
        let (mut cases, mut numbers) = (Vec::new(), HashMap::default());
        let mut number = |case: Case| {
            *numbers.entry(case).or_insert_with_key(|case| {
                cases.push(case.clone());
                cases.len() - 1
            })
        };
        let case_numbers = own.into_iter().map(|it| it.map(&mut number)).collect();
        Some(Self {
            realms,
            cases,
            case_numbers,
        })
    }

    pub fn case_of(&self, user: UserIndex) -> Option<&Case> {
        self.cases.get((*self.case_numbers.get(user as usize)?)?)
    }

    pub fn rules_of<'a>(&'a self, case: &'a Case) -> impl Iterator<Item = &'a Rule> + Clone {
        case.rules
            .iter()
            .map(|&it| &self.realms[case.realm].rules[it])
    }

    pub fn admits(&self, case: &Case, host: Option<&HostName>) -> bool {
        let mut rules = self.rules_of(case).filter(|it| it.covers(host)).peekable();
        rules.peek().is_some() && rules.all(|it| it.allows)
    }

    /// The hosts of each rule that allows. `None` is any that FreeIPA does not know.
    pub fn hosts_by_rule<'a>(
        &'a self,
        case: &'a Case,
    ) -> impl Iterator<Item = impl Iterator<Item = Option<&'a HostName>>> {
        self.rules_of(case).filter(|it| it.allows).map(|rule| {
            let (hosts, unknown) = match &rule.hosts {
                Selection::All => (&self.realms[case.realm].realm.hosts, Some(None)),
                Selection::Only(hosts) => (hosts, None),
            };
            hosts.iter().map(Some).chain(unknown)
        })
    }

    pub fn admits_somewhere(&self, case: &Case) -> bool {
        self.hosts_by_rule(case)
            .flatten()
            .any(|host| self.admits(case, host))
    }

    /// Ascending.
    pub fn users_where(&self, holds: impl Fn(&Case) -> bool) -> Vec<UserIndex> {
        let holds = Vec::from_iter(self.cases.iter().map(holds));
        let users = self.case_numbers.iter().zip(0..);
        (users.filter_map(|(number, user)| holds[(*number)?].then_some(user))).collect()
    }
}

/// As in FreeIPA, a primary gid makes nobody a member.
fn places<'a>(
    members: &'a Members,
    allows: bool,
    groups: &HashMap<&str, u32>,
    directory: &'a Directory,
) -> impl Iterator<Item = usize> + use<'a> {
    let roots = members
        .groups
        .iter()
        .filter_map(|it| groups.get(it.as_str()).copied());
    let reach = if allows {
        Reach::Grant(&|_| true)
    } else {
        Reach::AnyDepth
    };
    let within = nesting::within(directory, roots.collect(), reach);
    let users = &directory.users;
    let named = (members.users.iter())
        .filter_map(|name| users.binary_search_by(|it| it.name.as_str().cmp(name)).ok());
    named.chain(within.flat_map(|it| &it.members).map(|&it| it as usize))
}
