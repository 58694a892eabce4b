//! The input is a value with SSH keys as somebody pasted them, then a NUL and an `authorized_keys`.

#![no_main]

#[allow(dead_code)]
#[path = "../../crates/sup-node/src/block.rs"]
mod block;
#[allow(dead_code)]
#[path = "../../crates/sup-node/src/homes/key_lines.rs"]
mod key_lines;

use std::sync::LazyLock;

use key_lines::{Expiry, KeyText, Prints, prints};
use libfuzzer_sys::fuzz_target;
use sup_io::text;
use sup_model::checked::SshKey;

static EXPIRY: LazyLock<Expiry> = LazyLock::new(Expiry::for_this_host);

fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(2, |&byte| byte == 0);
    let (value, file) = (
        text::decoded(parts.next().unwrap()),
        parts.next().map(block::widen),
    );
    let mut lines = String::new();
    for key in SshKey::all_in(&value).into_iter().flatten() {
        let line = key.as_str();
        sup_fuzz::assert_is_printable(&line.replace('\t', " "));
        assert!(
            SshKey::new(line).is_ok() && SshKey::fingerprint(line).is_some(),
            "{line}"
        );
        assert!(SshKey::all_in(line).iter().flatten().eq([&key]), "{line}");
        // By its print it is found again, and taken out when its owner leaves.
        let ending = EXPIRY.line(line, Some(sup_fuzz::NOW));
        assert_eq!(
            (prints(line).len(), prints(&ending)),
            (1, prints(line)),
            "{line}"
        );
        lines += &block::widen(ending.as_bytes());
    }
    let (none, written) = (Prints::new(), prints(&lines));
    let found = KeyText::new(file.as_deref(), &written);
    assert!(found.at_most(&lines).map(|it| it.len()) <= file.as_ref().map(String::len));
    let filled = KeyText::new(file.as_deref(), &none).with(&lines);
    let again = KeyText::new(filled.as_deref(), &written);
    assert_eq!((again.keys(), &again.with(&lines)), (written, &filled));
    let own = block::remove(file.as_deref().unwrap_or_default());
    assert_eq!(again.with("").unwrap_or_default(), own);
});
