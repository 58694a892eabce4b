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

#[cfg(test)]
mod tests {
    use sup_model::origin::Origin;
    use sup_model::records::{RawId, RawRecords};

    use super::super::{Admission, Admitted};
    use super::*;
    use crate::accounts::SourceDefaults;
    use crate::fixtures::settings;
    use crate::ledger::Book;
    use crate::local_accounts::LocalAccounts;

    const GUEST: &str = "gil_partner.example#EXT#@tenant.example";
    const EMAIL: &str = "names = \"email\"";
    const FULL_NAME: &str = "names = \"full_name\"";

    /// Each user is a name, an address and a full name.
    fn admit(users: &[[&str; 3]], setting: &str) -> Admitted {
        let prefix = setting.contains("prefix").then_some("name_prefix = 'u'");
        let toml = format!("[accounts]\n{setting}\n{}", prefix.unwrap_or_default());
        let rules = settings(&toml, |root| Accounts::read(root, SourceDefaults::NONE));
        let users = users
            .iter()
            .zip(7001..)
            .map(|(&[name, email, gecos], uid)| RawUser {
                email: email.into(),
                gecos: gecos.into(),
                uid: RawId::Number(uid),
                ..RawUser::new(Origin::Named(name.into()), name.into())
            });
        let raw = RawRecords {
            users: users.collect(),
            ..RawRecords::default()
        };
        let admission = Admission {
            rules: &rules.unwrap(),
            local: &LocalAccounts::parse("", ""),
            is_published: &|_| false,
            now: 0,
        };
        admission.admit(raw, &mut Book::default()).unwrap()
    }

    #[test]
    fn the_setting_that_a_remedy_names_admits_the_user() {
        let namesakes = [["a", "gil@a.example", "Gil"], ["b", "gil@b.example", "Gil"]];
        for (users, before, advised, expected) in [
            (&[[GUEST, "gil@partner.example", ""]][..], "", EMAIL, "gil"),
            (&[[GUEST, "", "Gil Ito"]], "", FULL_NAME, "gil_ito_01"),
            (&[[GUEST, "", ""]], "", "names = \"prefix\"", "u7001"),
            (
                &[["Rose Rosey", "", ""]],
                "",
                "replace_space = \"_\"",
                "Rose_Rosey",
            ),
            (&[["a_b c", "ab@example.org", ""]], "", EMAIL, "ab"),
            (
                &[["x", "o'neil@example.org", "O'Neil"]],
                EMAIL,
                FULL_NAME,
                "oneil_01",
            ),
            (&namesakes, EMAIL, FULL_NAME, "gil_01"),
        ] {
            let refusal = admit(users, before).findings.remove(0);
            assert!(refusal.is_refusal(), "{refusal}");
            assert!(refusal.problem.remedy().contains(advised), "{refusal:?}");
            let mended = admit(users, advised);
            assert!(mended.findings.is_empty(), "{:?}", mended.findings);
            assert_eq!(mended.directory.users[0].name.as_str(), expected);
        }
    }

    #[test]
    fn no_setting_is_advised_that_needs_the_ledger_where_there_is_none() {
        let refused = admit(&[[GUEST, "gil@partner.example", "Gil"]], "ledger = false");
        assert!(!refused.findings[0].problem.remedy().contains("names ="));
    }
}
