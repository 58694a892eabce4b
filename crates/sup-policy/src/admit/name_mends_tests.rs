//! The remedy for a refused name, followed.

use sup_model::origin::Origin;
use sup_model::records::{RawId, RawRecords, RawUser};

use super::{Admission, Admitted};
use crate::accounts::{Accounts, SourceDefaults};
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
