//! `[access]` in the keys of release 0.1.0, whose nodes refuse a snapshot with any other.

use sup_config::{ConfigError, cluster_defaults};
use sup_model::directory::Directory;
use sup_model::encoding::StandIn;

use super::grants::Access;

const KEYS: [&str; 4] = ["login", "sudo", "admin", "others"];

impl Access {
    /// What lets the same people in on such a node, if `defaults` do not as they are.
    pub fn stand_in(
        &self,
        directory: &Directory,
        defaults: &str,
    ) -> Result<Option<StandIn>, ConfigError> {
        let (mut lists, mut groups) = (Vec::new(), Vec::new());
        for (key, named, people) in [
            ("login", self.login.as_ref(), &self.login_users),
            ("sudo", Some(&self.sudo), &self.sudo_users),
        ] {
            let Some(named) = named.filter(|_| !people.is_empty()) else {
                continue;
            };
            let label = format!("[access] {key}_users");
            lists.push((key, named.iter().chain([&label]).cloned().collect()));
            groups.push((label, people.among(directory).0));
        }
        let others = self.resolves_others().then_some(("others", "park"));
        let restricted = cluster_defaults::restricted(defaults, &KEYS, lists, others.as_slice())?;
        let barred = self.whereabouts.barred_somewhere(directory);
        Ok(
            (restricted != defaults || !barred.is_empty()).then(|| StandIn {
                barred,
                defaults: restricted,
                groups,
                denied: self.denials.places(directory, &mut Vec::new()),
            }),
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::subsequence;
    use sup_cache::Grant;
    use sup_io::quota::Quota;
    use sup_model::encoding::{decode, encode, encode_with};

    use super::super::test_host::Host;
    use super::*;
    use crate::fixtures::{GROUP_NAMES, directories, seeded};

    fn logins(directory: &Directory, defaults: &str) -> Vec<(String, Grant)> {
        let host = Host::new(defaults);
        let users = host.view(directory).0.users.into_iter();
        let active = users.filter(|it| it.account.grant != Grant::Parked);
        active
            .map(|it| (it.name.into(), it.account.grant))
            .collect()
    }

    #[test]
    fn the_first_keys_need_no_stand_in() {
        for defaults in ["", "[access]\nlogin = [\"a\"]\n"] {
            let access = Host::new(defaults).access;
            let stand_in = access.stand_in(&Directory::default(), defaults).unwrap();
            assert!(stand_in.is_none(), "{defaults}");
        }
    }

    #[test]
    fn such_a_node_parks_those_who_should_resolve() {
        let defaults = "[access]\nothers = \"resolve\"\n";
        let stand_in = Host::new(defaults)
            .access
            .stand_in(&Directory::default(), defaults);
        assert_eq!(
            stand_in.unwrap().unwrap().defaults,
            "[access]\nothers = \"park\"\n"
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_reader_that_skips_the_addition_lets_the_same_people_in(
            site in directories(),
            groups in prop::array::uniform3(subsequence(&GROUP_NAMES[..], 0..3)),
            people in prop::array::uniform3(any::<u8>()),
            is_login_set: bool,
        ) {
            let [login, sudo, deny] = groups;
            let [login_users, sudo_users, deny_users] = people.map(|bits| {
                let users = site.users.iter().zip(0..).filter(|(_, n)| bits >> (n % 4 * 2) & 3 == 0);
                Vec::from_iter(users.map(|(it, _)| it.name.as_str()))
            });
            let mut defaults = format!(
                "[access]\nsudo = {sudo:?}\ndeny = {deny:?}\nlogin_users = {login_users:?}\n\
                 sudo_users = {sudo_users:?}\ndeny_users = {deny_users:?}\n"
            );
            defaults.extend(is_login_set.then(|| format!("login = {login:?}\n")));
            let access = Host::new(&defaults).access;
            let stand_in = access.stand_in(&site, &defaults).unwrap().unwrap();
            let plain = encode_with(&stand_in, &site, &defaults).unwrap();

            let whole = decode(&plain, Quota::AMPLE).unwrap();
            let again = encode(&whole.directory, &whole.defaults).unwrap();
            prop_assert_eq!(again, encode(&site, &defaults).unwrap());

            // An addition that is cut is skipped.
            let old = decode(&plain[..plain.len() - 1], Quota::AMPLE).unwrap();
            prop_assert!(!old.defaults.contains("deny") && !old.defaults.contains("_users ="));
            prop_assert_eq!(logins(&old.directory, &old.defaults), logins(&site, &defaults));
        }
    }
}
