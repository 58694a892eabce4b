//! Finds the setting that would admit a name which is refused.

use sup_model::checked::{NameFault, UserName};
use sup_model::findings::{NameMend, Problem};
use sup_model::records::RawUser;

use crate::accounts::Accounts;

/// For a name that is taken from the source. The setting that changes least comes first.
pub fn of_user(fault: NameFault, user: &RawUser, rules: &Accounts) -> Problem {
    let is_sound = |name: &str| UserName::new(name, rules.allow_numeric_names).is_ok();
    let address = [&user.email, &user.name]
        .into_iter()
        .find_map(|it| it.rsplit_once('@'));
    let mend = if !rules.spelling.replaces_spaces()
        && !user.name.contains('_')
        && is_sound(&user.name.replace(' ', "_"))
    {
        NameMend::ReplaceSpace
    } else if !rules.ledger {
        return Problem::BadName(fault);
    } else if address.is_some_and(|(local_part, _)| is_sound(local_part.trim())) {
        NameMend::Email
    } else {
        made_up(&user.gecos)
    };
    with(fault, mend)
}

/// For a user whose address gives no name either.
pub fn made_up(gecos: &str) -> NameMend {
    let mut full_name = gecos.chars().take_while(|&it| it != ',');
    match full_name.any(char::is_alphabetic) {
        true => NameMend::FullName,
        false => NameMend::Prefix,
    }
}

pub fn with(fault: NameFault, mend: NameMend) -> Problem {
    match fault {
        // These have remedies of their own.
        NameFault::Empty | NameFault::Numeric => Problem::BadName(fault),
        _ => Problem::MendableName(fault, mend),
    }
}
