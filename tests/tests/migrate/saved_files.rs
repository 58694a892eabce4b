use crate::{NSSCACHE, SSSD, SUNK_SCIM, migrated, settings};

type Save = fn(&str) -> Vec<u8>;

#[test]
fn every_way_of_saving_gives_the_same_settings() {
    let ways: [(&str, Save); 7] = [
        ("BOM", |text| format!("\u{feff}{text}").into()),
        ("CRLF", |text| text.replace('\n', "\r\n").into()),
        ("CR", |text| text.replace('\n', "\r").into()),
        ("trailing spaces", |text| text.replace('\n', "  \n").into()),
        ("indented", |text| {
            format!("  {}", text.replace('\n', "\n  ")).into()
        }),
        ("Latin-1", |text| {
            text.chars().map(|c| u8::try_from(c).unwrap()).collect()
        }),
        ("UTF-16", |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        }),
    ];
    for sample in [NSSCACHE, SSSD, SUNK_SCIM] {
        let expected = settings(&migrated(sample));
        for (way, save) in ways {
            assert_eq!(settings(&migrated(save(sample))), expected, "{way}");
        }
    }
}
