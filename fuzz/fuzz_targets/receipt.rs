//! The input is a receipt, then a NUL and a known_hosts file. Its first line is also signed anew:
//! this is what anybody with a key of their own could send.

#![no_main]

use libfuzzer_sys::fuzz_target;
use sup_fleet::receipts::{HostKey, KnownHosts, Receipt, SignedReceipt};

fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(2, |&byte| byte == 0);
    let (file, hosts) = (parts.next().unwrap(), parts.next().unwrap_or_default());
    let hosts = KnownHosts::parse(&String::from_utf8_lossy(hosts), None).unwrap_or_default();
    if let Ok(signed) = SignedReceipt::open(file) {
        let _ = hosts.check(&signed, signed.receipt.time_ms / 1000);
    }
    let Ok(receipt) = Receipt::parse(file.split(|&byte| byte == b'\n').next().unwrap()) else {
        return;
    };
    let name = receipt.node.file_name();
    assert!(!name.contains('/') && !name.starts_with('.'));
    let file = receipt.signed_by(&HostKey::from_seed(&[7; 32]).unwrap());
    let signed = SignedReceipt::open(file.unwrap().as_bytes()).unwrap();
    assert_eq!(signed.receipt, receipt);
    // No seed has this key, and mutation will not find it.
    assert!(hosts.check(&signed, receipt.time_ms / 1000).is_err());
});
