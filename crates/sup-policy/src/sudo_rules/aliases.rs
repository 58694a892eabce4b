//! The lists of people in the file, and how to read them back.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::host::Host;
use super::people::{People, Uids};
use super::value::is_plain_name;

/// sudo-rs takes 127 in a list.
pub const MOST_IN_A_LIST: usize = 100;
/// No account has this name. It can take anybody's place in a list.
pub const NOBODY: u8 = b'-';
const DEFINITION: &str = "User_Alias ";
/// sudo-rs 0.2.5 reads no uid from here on.
pub const TEN_DIGITS: u32 = 1_000_000_000;

#[derive(Default)]
pub struct Aliases {
    pub text: String,
    known: Vec<(Rc<Uids>, Option<String>)>,
    count: usize,
}

impl Aliases {
    /// `None` if it has nobody.
    pub fn of(&mut self, uids: &Rc<Uids>, people: &People<'_>, host: &Host<'_>) -> Option<String> {
        if let Some((_, name)) = self.known.iter().find(|it| it.0 == *uids) {
            return name.clone();
        }
        let everybody = &people.everybody;
        let is_nearly_all = uids.len() > MOST_IN_A_LIST.max(everybody.len() * 3 / 4)
            && uids.len() < everybody.len()
            && uids.is_subset(everybody);
        let items = if is_nearly_all {
            let all = self.of(&Rc::new(everybody.clone()), people, host)?;
            let others = self.of(&Rc::new(everybody - &**uids), people, host);
            [all]
                .into_iter()
                .chain(others.map(|it| format!("!{it}")))
                .collect()
        } else {
            let has_long_uids = uids.last().is_none_or(|&it| it < TEN_DIGITS)
                || (host.accepts)(&format!("root, #{TEN_DIGITS} ALL = ALL"));
            let item = |uid: &u32| match has_long_uids || *uid < TEN_DIGITS {
                true => Some(format!("#{uid}")),
                false => {
                    (people.names.get(uid).filter(|it| is_plain_name(it))).map(|&it| it.into())
                }
            };
            uids.iter().filter_map(item).collect()
        };
        let name = self.define(items);
        self.known.push((uids.clone(), name.clone()));
        name
    }

    fn define(&mut self, items: Vec<String>) -> Option<String> {
        let names = items.chunks(MOST_IN_A_LIST).map(|items| {
            self.count += 1;
            let name = format!("SUP_PEOPLE_{}", self.count);
            self.text += &format!("{DEFINITION}{name} = {}\n", items.join(", "));
            name
        });
        let mut names = Vec::from_iter(names);
        match names.len() {
            0 | 1 => names.pop(),
            _ => self.define(names),
        }
    }
}

/// For each person, as such a file names them, a digest of the lines that are for them.
pub fn rights(file: &str) -> HashMap<&str, u64> {
    let (mut aliases, mut rights) = (
        HashMap::<&str, HashSet<&str>>::default(),
        HashMap::default(),
    );
    for line in file.lines().filter(|it| !it.starts_with('#')) {
        if let Some((name, items)) =
            (line.strip_prefix(DEFINITION)).and_then(|it| it.split_once(" = "))
        {
            let mut people = HashSet::default();
            for item in items.split(',').map(str::trim) {
                match aliases.get(item.trim_start_matches('!')) {
                    Some(others) if item.starts_with('!') => {
                        people.retain(|it| !others.contains(it))
                    }
                    Some(others) => people.extend(others),
                    None => people.extend((item.as_bytes() != [NOBODY]).then_some(item)),
                }
            }
            aliases.insert(name, people);
        } else if let Some((alias, rest)) = line.trim_start_matches("Defaults:").split_once(' ') {
            let mut hasher = DefaultHasher::new();
            rest.hash(&mut hasher);
            let of_line = hasher.finish();
            for &person in aliases.get(alias).into_iter().flatten() {
                let digest: &mut u64 = rights.entry(person).or_default();
                *digest = digest.wrapping_mul(31).wrapping_add(of_line);
            }
        }
    }
    rights
}
