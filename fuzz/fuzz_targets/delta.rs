//! The input is a head, a delta, or a body of the length in its first two bytes and then a patch or
//! another body. No signature is asked for: this is what the holder of a stolen key could send.

#![no_main]

use libfuzzer_sys::fuzz_target;
use sup_fleet::{Delta, Head};
use sup_io::quota::Quota;
use sup_model::encoding::{self, patch};

fuzz_target!(|input: &[u8]| {
    assert!(Delta::open(input, &[]).is_err());
    let _ = Delta::parse(input, |_| Ok(()));
    let _ = Head::open(input);
    if let Ok(head) = Head::parse(input) {
        assert_eq!(head.delta_numbers().count(), usize::from(head.deltas));
    }
    let Some((length, rest)) = input.split_first_chunk() else {
        return;
    };
    let Some((base, other)) = rest.split_at_checked(u16::from_le_bytes(*length).into()) else {
        return;
    };
    let patched = patch::apply(base.into(), &[other.into()]);
    // A number has several spellings, and a publisher writes only the shortest.
    let respelled = |plain: &[u8]| {
        let contents = encoding::decode(plain, Quota::AMPLE).ok()?;
        let mut again = encoding::encode(&contents.directory, &contents.defaults).unwrap();
        contents.bulletin.put_into(&mut again).unwrap();
        Some(again)
    };
    let result = respelled(patched.as_deref().unwrap_or(other));
    if let Some((base, result)) = respelled(base).zip(result) {
        let patch = patch::between(&base, &result, usize::MAX).unwrap();
        assert_eq!(patch::apply(base, &[patch]), Some(result));
    }
});
