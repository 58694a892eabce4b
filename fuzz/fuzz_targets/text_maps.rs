//! The first byte chooses the settings. Then come passwd, group, shadow, sshkey and netgroup, each
//! ended by a form feed. Further maps make a second sync, against the ledger of the first.

#![no_main]

use libfuzzer_sys::fuzz_target;
use sup_builder::fuzzing::Config;
use sup_io::quota::Quota;
use sup_io::text;
use sup_model::map_format::Map;
use sup_policy::ledger::Book;
use sup_sources::maps::{MapReader, MapText};

const FORM_FEED: u8 = 0x0c;
const SOURCE: &str = r#"source = { type = "files", dir = "." }"#;
const SETTINGS: [&str; 4] = [
    "",
    r#"accounts = { id_pool = "2000-2020", personal_groups = true, on_departure = "disable" }"#,
    r#"accounts = { id_pool = "2000-2020", names = "full_name", on_id_mismatch = "adopt" }"#,
    r#"accounts = { share_local = ["local"], allow_numeric_names = true, home = "/h/%u" }
       access = { login = ["staff"], sudo = ["admins"], others = "park" }"#,
];

thread_local! {
    static CONFIGS: [Config; 4] = SETTINGS.map(|it| sup_fuzz::config(&format!("{SOURCE}\n{it}")));
}

fuzz_target!(|input: &[u8]| {
    let Some((&choice, rest)) = input.split_first() else {
        return;
    };
    let files = Vec::from_iter(rest.split(|&byte| byte == FORM_FEED));
    CONFIGS.with(|configs| {
        let (config, mut book) = (
            &configs[usize::from(choice) % configs.len()],
            Book::default(),
        );
        let mut syncs = files.chunks(Map::ALL.len()).take(2);
        syncs.try_for_each(|files| sync(config, files, &mut book))
    });
});

fn sync(config: &Config, files: &[&[u8]], book: &mut Book) -> Option<()> {
    let mut reader = MapReader::new(true, Quota::AMPLE);
    for (map, bytes) in Map::ALL.into_iter().zip(files) {
        let (file, content) = (map.name().into(), text::decode_file(bytes).ok()?);
        reader.add(map, &MapText { file, content }).ok()?;
    }
    sup_fuzz::sync(config, Ok(reader.records), book)
}
