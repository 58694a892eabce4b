//! The first byte chooses what the rest is: nsswitch.conf (`0`), a PAM stack (`1`), sshd_config (`2`),
//! sshd's unit or title (`3`), or a file of accounts or subordinate ids (`4`).

#![no_main]

#[allow(dead_code)]
#[path = "../../sup-builder/src/doctor/pam/flow.rs"]
mod flow;
#[allow(dead_code)]
#[path = "../../sup-builder/src/doctor/pam/lines.rs"]
mod lines;

use libfuzzer_sys::fuzz_target;
use sup_cache::early::{self, Key, LocalFile};
use sup_io::text::{content_lines, lossy};
use sup_node::Order;
use sup_node::setup::fuzzing;
use sup_policy::local_accounts::LocalAccounts;
use tempfile::NamedTempFile;

thread_local!(static FILE: NamedTempFile = NamedTempFile::new().unwrap());

fuzz_target!(|input: &[u8]| {
    let Some((&choice, bytes)) = input.split_first() else {
        return;
    };
    let text = &*lossy(bytes);
    let saved = || {
        FILE.with(|it| std::fs::write(it, bytes).map(|()| it.path().to_owned()))
            .unwrap()
    };
    match (choice ^ b'0') % 5 {
        0 => [Order::AfterFiles, Order::First]
            .into_iter()
            .for_each(|it| nsswitch(&format!("{text}\n"), it)),
        1 => {
            if let Ok(Some(flow)) = flow::Flow::of(saved().to_str().unwrap(), lines::ACCOUNT) {
                // A module that may answer more takes no way away.
                let any = flow.way_in(&|_| {
                    &[
                        flow::SUCCESS,
                        flow::IGNORE,
                        flow::MUST_CHANGE,
                        "perm_denied",
                    ]
                });
                assert!(any.is_some() || flow.way_in(&|_| &[flow::SUCCESS]).is_none());
            }
        }
        2 => content_lines(text)
            .for_each(|it| _ = fuzzing::sshd_directive(it.1).includes("/etc/ssh/a.d/b.conf")),
        3 => {
            _ = (
                fuzzing::sshd_in_unit(&saved()),
                fuzzing::sshd_in_title(text),
            )
        }
        _ => accounts(text),
    }
});

fn nsswitch(text: &str, order: Order) {
    let wired = fuzzing::wire(text, order);
    assert_eq!(fuzzing::wire(&wired, order), wired);
    fuzzing::unwire(text, "");
    early::reaches_group_lists(text.as_bytes());
    // Two lines for one database can come to the same, and nothing then tells which each was.
    let (mut all, restored) = (Vec::from_iter(wired.lines()), fuzzing::unwire(&wired, text));
    all.sort_unstable();
    assert!(
        restored == text || all.windows(2).any(|it| it[0] == it[1]),
        "{restored:?}"
    );
}

fn accounts(text: &str) {
    let (mut local, mut marks) = (LocalAccounts::parse(text, text), [0; 512]);
    local.add_subids(text);
    // Unlike glibc, the builder trims Unicode's spaces, and takes a lone CR for the end of a line.
    let is_plain = text.is_ascii() && !text.contains('\r');
    if early::mark(LocalFile::Group, text.as_bytes(), &mut marks).is_ok() && is_plain {
        for (name, user) in local.users().filter(|it| it.0 != "root") {
            assert!(Key::of_name(name.as_bytes()).may_be_among(&marks));
            assert!(Key::of_id(user.uid).may_be_among(&marks));
        }
    }
}
