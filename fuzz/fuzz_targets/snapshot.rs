//! The input is a snapshot whose body is not packed, or only such a body. The signature is not
//! asked for: this is what the holder of a stolen key could send.

#![no_main]

use libfuzzer_sys::fuzz_target;
use sup_builder::fuzzing::Config;
use sup_fleet::Header;
use sup_io::quota::Quota;
use sup_model::encoding;

const NODE: &str = r#"
[source]
type = "snapshot"
url = "https://example.org/sup.snapshot"
public_keys = ["ed25519:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="]
cluster = "east"
[accounts]
share_local = ["local"]
"#;

thread_local!(static CONFIG: Config = sup_fuzz::config(NODE));

fuzz_target!(|input: &[u8]| {
    let Ok(header) = Header::parse(input) else {
        return check_body(input);
    };
    let body = header.unchecked_body(input);
    assert_eq!(header.with_body(body), input);
    assert!(input.len() - body.len() <= Header::MOST_BYTES);
    assert!(header.verify(&[]).is_err());
    if header.body(input).is_ok() {
        assert!(header.snapshot_len() <= input.len() as u64);
    }
    check_body(body);
});

fn check_body(plain: &[u8]) {
    let Ok(first) = encoding::decode(plain, Quota::AMPLE) else {
        return;
    };
    // Not the same bytes: a number has several spellings, and later fields are skipped.
    let mut again = encoding::encode(&first.directory, &first.defaults).unwrap();
    first.bulletin.put_into(&mut again).unwrap();
    let again = encoding::decode(&again, Quota::AMPLE).unwrap();
    assert_eq!(again.bulletin.overrides, first.bulletin.overrides);
    assert_eq!(again.directory, first.directory);
    assert_eq!(again.defaults, first.defaults);

    CONFIG.with(|own| {
        let config = own.under(&first.defaults);
        sup_fuzz::assert_makes_a_sound_cache(config.as_ref().unwrap_or(own), &first.directory);
    });
}
