//! The input is a distinguished name, as a server might send it.

#![no_main]

use libfuzzer_sys::fuzz_target;
use sup_io::text;
use sup_net::ldap::dn;

fuzz_target!(|input: &[u8]| {
    let name = &text::decode(input.to_vec());
    assert!(name.starts_with(dn::without_unique_id(name)));
    assert!(name.ends_with(dn::parent(name)));
    assert!(!dn::is_below(name, name));

    let handle = dn::handle(name);
    assert_eq!(dn::handle(&name.to_ascii_uppercase()), handle);
    if !dn::is_valid(name) {
        assert_eq!(dn::naming_value(name, "cn"), None);
        return;
    }
    assert_eq!(dn::handle(&handle.0), handle);
    // Padding also takes a plain name off the fast path.
    assert_eq!(dn::handle(&format!(" {name} ")), handle);
    let naming_value = |name| dn::naming_value(name, "cn");
    assert_eq!(naming_value(&handle.0), naming_value(name));

    let child = format!(r"cn=a\,b,{name}");
    assert_eq!(dn::parent(&child), name);
    assert!(dn::is_below(&child, name));
});
