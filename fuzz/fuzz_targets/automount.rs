//! The input is the value of an automount entry, or the options of a master map's line.

#![no_main]

use libfuzzer_sys::fuzz_target;
use sup_io::text;
use sup_model::tables::automount::{Entry, MountPath, Settings};

fuzz_target!(|input: &[u8]| {
    let value = &text::decode(input.to_vec());
    if let Ok(entry) = Entry::parse(value) {
        let written = entry.to_string();
        assert!(!written.replace("\\$", "").contains(['\n', '"', '\\', '#']));
        assert_eq!(Entry::parse(&written), Ok(entry));
    }
    if let Ok((settings, _)) = Settings::take_from(value) {
        assert_eq!(Settings::parse(&settings.to_string()), Ok(settings));
    }
    if let Ok(path) = MountPath::parse(value) {
        assert_eq!(MountPath::parse(path.as_str()), Ok(path));
    }
});
