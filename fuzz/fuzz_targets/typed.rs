//! What an admin writes. The first byte chooses sup.toml (`0`), the accounts file (`1`), or one value
//! (`2`), which is taken for a list of hosts, an LDAP filter and a home's template.

#![no_main]

use std::io::Write;
use std::path::Path;
use std::time::UNIX_EPOCH;

use libfuzzer_sys::fuzz_target;
use sup_builder::fuzzing::{self, Config};
use sup_fuzz::assert_is_printable;
use sup_io::text::lossy;
use sup_model::checked::{HomeTemplate, HostList, Uid};
use sup_net::ldap::Filter;
use sup_policy::ledger::Book;
use tempfile::{NamedTempFile, TempPath};

thread_local! {
    static GUESTS: (Config, TempPath) = {
        let file = NamedTempFile::new().unwrap().into_temp_path();
        let source = format!("source = {{ type = 'files', accounts_file = {:?} }}", &*file);
        (sup_fuzz::config(&(source + "\naccounts.id_pool = '2000-2020'")), file)
    };
}

fuzz_target!(|input: &[u8]| {
    match input {
        [b'0', rest @ ..] => settings(&lossy(rest)),
        [b'1', rest @ ..] => GUESTS.with(|(config, path)| {
            // SUP waits for a file that is open or has just been written.
            let mut file = std::fs::File::create(path).unwrap();
            (file
                .write_all(rest)
                .and_then(|()| file.set_modified(UNIX_EPOCH)))
            .unwrap();
            drop(file);
            sup_fuzz::sync(config, fuzzing::fetch(config), &mut Book::default());
        }),
        [b'2', rest @ ..] => value(&lossy(rest)),
        _ => {}
    }
});

fn settings(text: &str) {
    let file = Path::new("/nonexistent/sup.toml");
    let checked = sup_config::parse(file, text).and_then(|it| Config::check(file, it));
    checked.unwrap_or_else(|it| assert_is_printable(&it.to_string().replace('\n', " ")));
}

fn value(text: &str) {
    if let Ok(list) = text.parse::<HostList>() {
        assert_eq!(list.to_string().parse().as_ref(), Ok(&list));
        let names = if list.count() <= 64 {
            list.names()
        } else {
            return;
        };
        assert!(names.len() == list.count() && names.iter().all(|it| list.has(it)));
        if let Ok(again) = HostList::compress(names.iter().map(String::as_str)).parse::<HostList>()
        {
            assert!(again.count() <= names.len() && names.iter().all(|it| again.has(it)));
        }
    }
    if let Err(error) = text.parse::<Filter>() {
        assert_is_printable(&error.to_string());
    }
    let (template, original) = text.split_once('\n').unwrap_or((text, "/home/ann"));
    if let Ok(home) = HomeTemplate::new(template)
        .and_then(|it| it.expand(".a", Uid::new(2001).unwrap(), original))
    {
        assert!(!home.as_str().contains([':', '\n']) && !home.as_str().contains("/../"));
    }
}
