//! Login names that SUP makes up, and names that parked accounts still hold.

use foldhash::{HashMap, HashSet};
use sup_model::checked::{UserName, fold_case};
use sup_model::findings::Problem;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::candidate::{Candidate, admissible};
use super::check::UserDraft;
use super::retired::before_deletion;
use super::{duplicates, name_mends};
use crate::accounts::{Accounts, NamePolicy, OnDeparture};
use crate::ledger::{Register, State};

/// Leaves room for the counter within the 32 bytes that utmp keeps of a name.
const MOST_STEM_CHARS: usize = 26;

/// An import from passwd lines has only the names that SUP made up, so its holders are found by the
/// name that a record would be given. Where two fit, neither is taken.
pub fn recognise_imported(
    users: &mut [Candidate<UserDraft>],
    register: &Register,
    rules: &Accounts,
) {
    if rules.names == NamePolicy::Attribute {
        return;
    }
    let bound: HashSet<usize> = users.iter().filter_map(|it| it.holder).collect();
    let mut holders = HashMap::<_, Vec<usize>>::default();
    for (place, holder) in register.iter().enumerate() {
        if holder.profile.is_none() && holder.state != State::Left && !bound.contains(&place) {
            let name = match holder.name.rsplit_once('_') {
                Some((stem, _)) if rules.names == NamePolicy::FullName => stem,
                _ => &holder.name,
            };
            holders.entry(name).or_default().push(place);
        }
    }
    if holders.is_empty() {
        return;
    }
    let mut seekers = HashMap::<usize, Vec<usize>>::default();
    for (index, user) in users
        .iter()
        .enumerate()
        .filter(|(_, it)| it.holder.is_none())
    {
        let name = user
            .record
            .as_ref()
            .ok()
            .and_then(|draft| match &rules.names {
                NamePolicy::Attribute => None,
                NamePolicy::Email => local_part(draft, &user.source_name),
                NamePolicy::FullName => stem(draft.gecos.as_str()),
                NamePolicy::PrefixAndUid(prefix) => Some(format!("{prefix}{}", user.claimed_id?)),
            });
        let namesakes = name
            .and_then(|name| holders.get(name.as_str()))
            .into_iter()
            .flatten();
        let fitting =
            namesakes.filter(|&&it| user.claimed_id.is_none_or(|id| id == register[it].id));
        if let [&place] = Vec::from_iter(fitting)[..] {
            seekers.entry(place).or_default().push(index);
        }
    }
    for (place, seekers) in seekers {
        if let [index] = seekers[..] {
            users[index].holder = Some(place);
        }
    }
}

fn local_part(draft: &UserDraft, source_name: &str) -> Option<String> {
    let (local_part, _) = [&draft.email, source_name]
        .into_iter()
        .find_map(|it| it.rsplit_once('@'))?;
    let old = before_deletion(local_part).filter(|_| draft.inactive);
    Some(old.unwrap_or(local_part).trim().to_lowercase())
}

/// The names that need no id: those given before, which are kept, and those from an address.
pub fn give_known(users: &mut [Candidate<UserDraft>], register: &Register, rules: &Accounts) {
    for user in users
        .iter_mut()
        .filter(|_| rules.names != NamePolicy::Attribute)
    {
        user.given_name = user
            .holder
            .map(|place| register[place].name.as_str().into());
        let (None, Ok(draft)) = (user.holder, &user.record) else {
            continue;
        };
        match rules.names {
            NamePolicy::Email => match local_part(draft, &user.source_name) {
                Some(name) => give(user, name, rules),
                None => user.refuse(Problem::NothingToNameBy("e-mail address".into())),
            },
            // Now, so that the pool spends no id on them.
            NamePolicy::FullName if stem(draft.gecos.as_str()).is_none() => {
                user.refuse(Problem::NothingToNameBy("full name".into()))
            }
            _ => {}
        }
    }
}

/// Two addresses can give one name, which is no fault of the source's.
pub fn settle_given(users: &mut [Candidate<UserDraft>], register: &Register) {
    let was_sound = Vec::from_iter(users.iter().map(|it| it.record.is_ok()));
    duplicates::settle_names(users, register, |it| it.given_name.as_deref());
    for (user, was_sound) in users.iter_mut().zip(was_sound) {
        if let (Err(Problem::DuplicateName(other)), true) = (&user.record, was_sound) {
            user.record = Err(Problem::GivenNameTaken(other.clone()));
        }
    }
}

/// Names the newcomers who are still without. No name that the ledger has seen is made up again.
pub fn give_new(
    users: &mut [Candidate<UserDraft>],
    register: &Register,
    rules: &Accounts,
    is_taken_elsewhere: impl Fn(&str) -> bool,
) {
    let is_unnamed = |user: &Candidate<UserDraft>| user.record.is_ok() && user.given_name.is_none();
    if rules.names == NamePolicy::Attribute || !users.iter().any(is_unnamed) {
        return;
    }
    let taken: HashSet<_> = register
        .iter()
        .map(|holder| fold_case(&holder.name))
        .collect();
    let mut counters = HashMap::<String, u32>::default();
    for user in admissible(users).filter(|user| user.given_name.is_none()) {
        if let (NamePolicy::PrefixAndUid(prefix), Some(uid)) = (&rules.names, user.id) {
            give(user, format!("{prefix}{uid}"), rules);
            if taken.contains(&fold_case(user.name())) {
                user.refuse(Problem::NameHeld);
            }
            continue;
        }
        let full_name = user
            .record
            .as_ref()
            .map_or("", |draft| draft.gecos.as_str());
        let stem = stem(full_name).unwrap_or_default();
        let counter = counters.entry(stem.clone()).or_default();
        let mut names = std::iter::repeat_with(|| {
            *counter += 1;
            format!("{stem}_{counter:02}")
        });
        let name = names.find(|name| {
            let name = rules.spelling.affixed(name.into());
            !taken.contains(&fold_case(&name)) && !is_taken_elsewhere(&name)
        });
        give(user, name.unwrap_or_default(), rules);
    }
}

fn give(user: &mut Candidate<UserDraft>, name: String, rules: &Accounts) {
    let name = rules.spelling.affixed(name.into());
    if let Err(fault) = UserName::new(&name, rules.allow_numeric_names) {
        let gecos = user.record.as_ref().map_or("", |it| it.gecos.as_str());
        user.refuse(name_mends::with(fault, name_mends::made_up(gecos)));
    }
    user.given_name = Some(name.into());
}

/// `Zoë O'Brien-Løkke, Room 3` gives `zoe_obrien_lokke`. Other scripts keep their letters.
fn stem(gecos: &str) -> Option<String> {
    let full_name = gecos.split(',').next().unwrap_or_default().to_lowercase();
    let mut folded = String::new();
    for c in full_name.nfkd() {
        let is_accent = is_combining_mark(c) && folded.ends_with(|base: char| base.is_ascii());
        match c {
            'ß' => folded.push_str("ss"),
            'æ' => folded.push_str("ae"),
            'œ' => folded.push_str("oe"),
            'þ' => folded.push_str("th"),
            'ø' => folded.push('o'),
            'ł' => folded.push('l'),
            'đ' | 'ð' => folded.push('d'),
            'ı' => folded.push('i'),
            '\'' | '’' => {}
            _ if is_accent => {}
            c if c.is_alphabetic() || c.is_ascii_digit() || is_combining_mark(c) => folded.push(c),
            _ => folded.push(' '),
        }
    }
    let words = Vec::from_iter(folded.split_whitespace()).join("_");
    let stem = String::from_iter(words.nfc().take(MOST_STEM_CHARS));
    Some(stem.trim_end_matches('_').to_owned()).filter(|stem| !stem.is_empty())
}

/// A name is free once its holder has gone, but their home is often still at the path it gives. It
/// is also how a directory that was restored with new stable ids first shows.
pub fn warn_of_reuse(users: &mut [Candidate<UserDraft>], register: &Register) {
    let is_new_to_it = |user: &&mut Candidate<UserDraft>| {
        user.holder
            .is_none_or(|it| register[it].name != user.name())
    };
    let mut newcomers = admissible(users).filter(is_new_to_it).peekable();
    if newcomers.peek().is_none() {
        return;
    }
    let mut holders = Vec::from_iter(register.iter());
    holders.sort_unstable_by_key(|it| (it.since, it.id));
    let last_uids: HashMap<_, _> = holders
        .iter()
        .map(|it| (fold_case(&it.name), it.id))
        .collect();
    for user in newcomers {
        let own = user.holder.map(|it| register[it].id);
        let other = last_uids
            .get(&fold_case(user.name()))
            .copied()
            .filter(|&uid| Some(uid) != own);
        user.warnings.extend(other.map(Problem::NameReused));
    }
}

/// Refuses whoever wants a name that a parked account keeps: that of a known user who is refused,
/// or of a disabled leaver. Each refusal may park somebody more.
pub fn protect_parked(users: &mut [Candidate<UserDraft>], register: &Register, rules: &Accounts) {
    loop {
        // Whether each holder's record is admissible, if there is one.
        let mut is_admissible = vec![None; register.iter().len()];
        for user in users.iter() {
            user.holder
                .into_iter()
                .for_each(|place| is_admissible[place] = Some(user.record.is_ok()));
        }
        let parked = register
            .iter()
            .zip(is_admissible)
            .filter(
                |&(holder, is_admissible)| match (holder.state, is_admissible) {
                    (State::Left | State::Imported, _) | (_, Some(true)) => false,
                    (State::Present, Some(false)) => true,
                    _ => rules.on_departure == OnDeparture::Disable,
                },
            );
        let names: HashSet<_> = parked.map(|(holder, _)| fold_case(&holder.name)).collect();
        let has_name = |user: &Candidate<UserDraft>| {
            rules.names == NamePolicy::Attribute || user.given_name.is_some()
        };
        let wanting = admissible(users).filter(|user| {
            !names.is_empty() && has_name(user) && names.contains(&fold_case(user.name()))
        });
        if wanting.map(|user| user.refuse(Problem::NameHeld)).count() == 0 {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_name_folds_to_a_stem() {
        for (gecos, expected) in [
            ("Zoë O'Brien-Løkke, Room 3", "zoe_obrien_lokke"),
            ("  Straße  Łukasz İnan ", "strasse_lukasz_inan"),
            ("Nguyễn Thị Đào", "nguyen_thi_dao"),
            ("李 雷", "李_雷"),
            ("Андрей", "андрей"),
            (
                "Maximiliana Wolfeschlegel Steinhausen",
                "maximiliana_wolfeschlegel",
            ),
        ] {
            assert_eq!(stem(gecos).as_deref(), Some(expected));
        }
        assert_eq!(stem(" - , Room 3"), None);
    }
}
