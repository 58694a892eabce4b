//! The two attributes that keep an account out. SUP and an operator may each set them, and neither
//! is to undo the other: marks tell what SUP wrote, and keep the operator's value meanwhile.

use sup_net::ldap::Edit;
use sup_policy::access::NOLOGIN;

use super::ownership::{Ownership, PARKED};
use super::tree::Node;

/// What the source says of an account that is not parked.
#[derive(Clone, Copy)]
pub struct Active<'a> {
    pub shell: &'a str,
    pub expiry: Option<i32>,
}

struct Lock {
    attribute: &'static str,
    parked: &'static str,
    /// How soon a value keeps its holder out, if it ever does.
    onset: fn(&str) -> Option<i64>,
}

const SHELL: Lock = Lock {
    attribute: "loginShell",
    parked: NOLOGIN,
    onset: |shell| (shell.ends_with("/nologin") || shell.ends_with("/false")).then_some(0),
};

const EXPIRY: Lock = Lock {
    attribute: "shadowExpire",
    parked: "1",
    onset: |day| day.parse().ok().filter(|day| *day >= 0),
};

/// Whether the entry lets nobody log in today, whoever locked it.
pub fn is_shut(node: &Node) -> bool {
    let today = i64::from(sup_engine::now().day());
    let onset = |lock: &Lock| node.value(lock.attribute).and_then(lock.onset);
    [SHELL, EXPIRY]
        .iter()
        .filter_map(onset)
        .any(|day| day <= today)
}

/// Without `active`, the edits that park the account.
pub fn edits(ownership: &Ownership, node: &Node, active: Option<Active<'_>>) -> Vec<Edit> {
    let expiry = active.map(|it| it.expiry.map(|day| day.to_string()));
    let mut edits = SHELL.edits(ownership, node, active.map(|it| Some(it.shell)));
    edits.extend(EXPIRY.edits(ownership, node, expiry.as_ref().map(Option::as_deref)));
    edits.extend(ownership.set(node, PARKED, active.is_none().then_some("")));
    if expiry != Some(None) {
        edits.extend(node.edit_to_be("shadowAccount"));
    }
    edits
}

impl Lock {
    /// `source` is `None` for a parked account, and holds `None` where the source sets no value.
    fn edits(&self, ownership: &Ownership, node: &Node, source: Option<Option<&str>>) -> Vec<Edit> {
        let (wrote, kept) = (
            format!("wrote-{}", self.attribute),
            format!("kept-{}", self.attribute),
        );
        let locks = |value: &&str| (self.onset)(value).is_some();
        let held = node.value(self.attribute);
        let written = match ownership.has(node, PARKED) {
            true => Some(self.parked),
            false => ownership.get(node, &wrote),
        };
        let operators = if held.is_some() && held == written {
            ownership.get(node, &kept)
        } else {
            held
        };
        let operators = operators.filter(locks);

        let onset = |value: Option<&str>| value.and_then(self.onset).unwrap_or(i64::MAX);
        let (value, wrote_mark, kept_mark) = match source {
            None => (Some(self.parked), None, operators),
            Some(own)
                if operators.is_some() && operators != own && onset(operators) <= onset(own) =>
            {
                (operators, None, None)
            }
            // Such as -1, which means what no value does.
            Some(None) => (held.filter(|it| !locks(it)), None, None),
            Some(own) => (
                own,
                own.filter(locks),
                operators.filter(|_| operators != own),
            ),
        };
        let mut edits = Vec::from_iter(node.edit_to(self.attribute, value));
        edits.extend(ownership.set(node, &wrote, wrote_mark));
        edits.extend(ownership.set(node, &kept, kept_mark));
        edits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BASH: Option<Active<'_>> = Some(Active {
        shell: "/bin/bash",
        expiry: None,
    });

    fn until(day: i32) -> Option<Active<'static>> {
        Some(Active {
            shell: "/bin/bash",
            expiry: Some(day),
        })
    }

    /// The shell and the expiry after each state, each of which must settle at once.
    fn after(by_hand: &[(&str, &str)], states: &[Option<Active<'_>>]) -> Vec<String> {
        let (ownership, mut node) = (
            Ownership::new("sup", "employeeNumber".into()),
            Node::default(),
        );
        for (name, value) in by_hand {
            node.apply(Edit::Add((*name).into(), vec![(*value).into()]));
        }
        Vec::from_iter(states.iter().map(|&state| {
            edits(&ownership, &node, state)
                .into_iter()
                .for_each(|it| node.apply(it));
            assert!(edits(&ownership, &node, state).is_empty());
            let [shell, expiry] =
                ["loginShell", "shadowExpire"].map(|it| node.value(it).unwrap_or("-"));
            format!("{shell} {expiry}")
        }))
    }

    #[test]
    fn what_sup_wrote_is_taken_back() {
        let no_shell = Some(Active {
            shell: "/bin/false",
            expiry: None,
        });
        assert_eq!(
            after(&[], &[until(500), until(900), None, no_shell, BASH]),
            [
                "/bin/bash 500",
                "/bin/bash 900",
                "/usr/sbin/nologin 1",
                "/bin/false -",
                "/bin/bash -"
            ]
        );
    }

    #[test]
    fn a_lock_by_hand_outlasts_parking() {
        let by_hand = [("loginShell", NOLOGIN), ("shadowExpire", "1")];
        assert_eq!(
            after(&by_hand, &[BASH, None, until(900), BASH]),
            ["/usr/sbin/nologin 1"; 4]
        );
    }

    #[test]
    fn the_earlier_expiry_holds_and_the_operators_comes_back() {
        assert_eq!(
            after(
                &[("shadowExpire", "700")],
                &[until(900), until(500), None, BASH]
            ),
            [
                "/bin/bash 700",
                "/bin/bash 500",
                "/usr/sbin/nologin 1",
                "/bin/bash 700"
            ]
        );
    }

    #[test]
    fn an_expiry_of_never_is_left() {
        assert_eq!(after(&[("shadowExpire", "-1")], &[BASH]), ["/bin/bash -1"]);
    }
}
