//! The first byte chooses the schema. Then comes what a server answers in each of several syncs that
//! keep a mirror, with a form feed between them and a blank line between answers.
//!
//! An answer's first line has the words that a request must hold to get it. The second is a DN, `>`
//! and an intermediate response, or `!` and the digit of a result. Each further one is `name:value`,
//! and a control if the name is an OID.

#![no_main]

use std::io::{self, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Mutex;
use std::thread;

use libfuzzer_sys::fuzz_target;
use sup_builder::fuzzing::{self, Config};
use sup_policy::ledger::Book;
use sup_policy::reads::Earlier;
use sup_store::Store;
use tempfile::TempDir;

const SETTINGS: [&str; 4] = [
    "schema = 'rfc2307bis'",
    "schema = 'ad'",
    "sudoers_base = 'ou=sudo,dc=x'\nautomount_base = 'ou=maps,dc=x'",
    "schema = 'freeipa'\nhost_rules = true\n[node]\nsubids = true\n[access]\nhost_rules = true\nhost_name = 'n1.x'",
];

static ANSWERS: Mutex<Vec<u8>> = Mutex::new(Vec::new());
thread_local!(static CONFIGS: ([Config; 4], TempDir) = start());

fn start() -> ([Config; 4], TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("socket");
    let listener = UnixListener::bind(&path).unwrap();
    thread::spawn(move || {
        (listener.incoming().flatten()).for_each(|it| _ = thread::spawn(|| serve(it)))
    });
    let uri = format!("ldapi://{}", path.to_str().unwrap().replace('/', "%2F"));
    let source = format!(
        "[source]\ntype = 'ldap'\nuri = '{uri}'\nbase = 'dc=x'\nretries = 0\nmax_records = 50"
    );
    (
        SETTINGS.map(|it| sup_fuzz::config(&format!("{source}\n{it}"))),
        folder,
    )
}

fuzz_target!(|input: &[u8]| {
    if let Some((&choice, rest)) = input.split_first() {
        CONFIGS.with(|(all, _)| syncs(&all[usize::from(choice) % all.len()], rest));
    }
});

fn syncs(config: &Config, input: &[u8]) {
    let (folder, mut book) = (tempfile::tempdir().unwrap(), Book::default());
    let engine = fuzzing::engine(Store::at(folder.path().into()));
    let (writer, mut cx) = (engine.store.writer().unwrap(), engine.read_only(config));
    cx.writer = Some(&writer);
    for answers in input.split(|&byte| byte == 0x0c).take(3) {
        *ANSWERS.lock().unwrap() = answers.into();
        let reading = fuzzing::source(config)
            .unwrap()
            .read(&cx, Earlier::default());
        let fetched = reading.map(|it| it.records).map_err(|it| it.to_string());
        sup_fuzz::sync(config, fetched, &mut book);
    }
}

fn serve(mut client: UnixStream) -> io::Result<()> {
    loop {
        let mut read = |count| {
            let mut bytes = vec![0; count];
            client.read_exact(&mut bytes).map(|()| bytes)
        };
        let length = match usize::from(read(2)?[1]) {
            short @ ..0x80 => short,
            long => (read(long - 0x80)?.iter()).fold(0, |sum, &it| sum << 8 | usize::from(it)),
        };
        let message = read(length)?;
        let (id, request) = message.split_at(2 + usize::from(message[1]));
        if request[0] != 0x63 {
            return Ok(());
        }
        let replies = answer(request)
            .into_iter()
            .flat_map(|it| ber(0x30, &[id, &it]));
        client.write_all(&Vec::from_iter(replies))?;
    }
}

fn answer(request: &[u8]) -> Vec<Vec<u8>> {
    let answers = ANSWERS.lock().unwrap();
    let lines = Vec::from_iter(answers.split(|&byte| byte == b'\n'));
    let is_asked =
        |word: &[u8]| word.is_empty() || request.windows(word.len()).any(|it| it == word);
    let mut replies = Vec::new();
    for lines in lines
        .split(|it| it.is_empty())
        .chain([&[&b""[..], b"!0"][..]])
    {
        let [words, head, fields @ ..] = lines else {
            continue;
        };
        if !words.split(|&byte| byte == b' ').all(is_asked) {
            continue;
        }
        let (mut attributes, mut controls) = (Vec::new(), Vec::new());
        let fields = Vec::from_iter(fields.iter().map(|it| it.splitn(2, |&byte| byte == b':')));
        for mut field in fields {
            let (name, value) = (
                field.next().unwrap(),
                ber(4, &[field.next().unwrap_or_default()]),
            );
            match name {
                [b'0'..=b'9', ..] => controls.extend(ber(0x30, &[&ber(4, &[name]), &value])),
                _ => attributes.extend(ber(0x30, &[&ber(4, &[name]), &ber(0x31, &[&value])])),
            }
        }
        let operation = match head {
            [b'!', code] => ber(0x65, &[&[10, 1, code ^ b'0', 4, 0, 4, 0]]),
            [b'>', value @ ..] => ber(0x79, &[&ber(0x81, &[value])]),
            dn => ber(0x64, &[&ber(4, &[dn]), &ber(0x30, &[&attributes])]),
        };
        let (is_last, has_controls) = (operation[0] == 0x65, !controls.is_empty());
        replies.push(
            [
                operation,
                if has_controls {
                    ber(0xa0, &[&controls])
                } else {
                    controls
                },
            ]
            .concat(),
        );
        if is_last {
            break;
        }
    }
    replies
}

fn ber(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let contents = parts.concat();
    let length = u32::try_from(contents.len()).unwrap().to_be_bytes();
    [&[tag, 0x84], &length[..], &contents].concat()
}
