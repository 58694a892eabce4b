//! Configuration files, secrets, and the files of other tools.

use std::fs;
use std::os::unix::fs::symlink;
use std::thread;

use sup_tests::{Outcome, Run, Site};

use super::{Capped, MEMORY, MIB, make_fifo, switched_to, synced, write_sparse};

const TOO_LARGE: &str = "more than 1 MiB";
const WRONG_FILE: &str = "Check that it is the right file";
const NSSCACHE: &str = "[DEFAULT]\nsource = http\ncache = files\nmaps = passwd\nfiles_dir = maps\n\
                        http_passwd_url = http://127.0.0.1:1/passwd\n";
const HELM: &str =
    "nsscache:\n  nsscacheConfig:\n    default: {scim_base_url: 'http://127.0.0.1:1'}\n";

fn migrate(text: impl AsRef<[u8]>) -> Outcome {
    Site::new()
        .write("theirs", text)
        .capped(MEMORY, &["migrate", "theirs"])
        .run()
}

#[test]
fn a_configuration_file_holds_a_mebibyte() {
    let site = synced();
    site.configure(&"#".repeat(MIB)).capped_sync().succeeds();
    site.configure(&"#".repeat(MIB + 1))
        .refuses_with(2, TOO_LARGE, WRONG_FILE);
    site.configure("");
    symlink("/dev/null", site.path("sup.d/masked.toml")).unwrap();
    site.capped_sync().succeeds();
    symlink("/dev/zero", site.path("sup.d/endless.toml")).unwrap();
    site.refuses_with(2, TOO_LARGE, WRONG_FILE);
    for start in [NSSCACHE, HELM, "[sssd]\n"] {
        migrate(start.to_owned() + &"#".repeat(MIB))
            .exits(2)
            .complains(TOO_LARGE);
    }
}

#[test]
fn a_file_full_of_keys_or_of_continued_lines_is_read_in_linear_time() {
    let keys = String::from_iter((0..80_000).map(|it| format!("k{it} = 1\n")));
    synced()
        .configure(&keys)
        .refuses_with(2, "unknown key", "nearest");
    migrate(format!("{NSSCACHE}note = a\n{}", " a\n".repeat(340_000))).succeeds();
}

#[test]
fn toml_is_nested_eighty_deep_at_most() {
    let site = synced();
    let lists = |depth| format!("a = {}{}", "[".repeat(depth), "]".repeat(depth));
    site.configure(&lists(80))
        .refuses_with(2, "unknown key", "nearest");
    for deep in [lists(81), lists(100_000), "a.".repeat(100_000) + "a = 1"] {
        site.configure(&deep).refuses_with(2, "test.toml", "recurs");
    }
}

#[test]
fn a_secret_and_a_file_of_certificates_have_a_size() {
    let site = switched_to("type = 'scim'\nurl = 'https://127.0.0.1:1'\nca_file = 'ca'");
    write_sparse(&site, "ca", 256 * MIB + 1);
    site.refuses_with(2, "more than 256 MiB", WRONG_FILE);
    let site = switched_to("type = 'scim'\nurl = 'http://127.0.0.1:1'\ntoken_file = 'token'");
    site.write("token", "hunter2 ".repeat(MIB / 8 + 1));
    site.refuses_with(2, TOO_LARGE, WRONG_FILE)
        .never_shows("hunter2");
}

#[test]
fn a_pipe_serves_as_a_file_unless_nobody_writes_it() {
    let site = synced();
    site.configure("");
    make_fifo(&site, "sup.d/piped.toml");
    site.refuses_with(2, "within 5s", "Name a regular file");
    let pipe = site.path("sup.d/piped.toml");
    let writer = thread::spawn(move || fs::write(pipe, "guard.max_removed_percent = 37"));
    site.capped(MEMORY, &["config"])
        .run()
        .succeeds()
        .says("= 37");
    writer.join().unwrap().unwrap();
}

#[test]
fn references_in_an_nsscache_conf_cannot_multiply() {
    let referring = |times| format!("{NSSCACHE}a = x\nb = {}\n", "%(a)s".repeat(times));
    migrate(referring(64)).succeeds();
    migrate(referring(65))
        .exits(2)
        .complains("more than 64. Write the value out");
    let copies = |count| {
        let options = String::from_iter((0..count).map(|it| format!("b{it} = %(a)s\n")));
        format!("{NSSCACHE}a = {}\n{options}", "x".repeat(MIB / 4))
    };
    migrate(copies(4)).succeeds();
    migrate(copies(20_000))
        .exits(2)
        .complains("past 1 MiB in all. Write the values out");
}

#[test]
fn helm_values_have_a_depth_and_a_size_with_their_aliases() {
    let nested = |depth| format!("{HELM}a:\n  {}x\n", "- ".repeat(depth));
    migrate(nested(99)).succeeds();
    for depth in [100, 100_000] {
        migrate(nested(depth))
            .exits(2)
            .complains("past 100 levels. Copy the `nsscache` values");
    }
    let doubled = |times| {
        let levels = (0..times).map(|it| format!("a{0}: &a{0} [*a{it}, *a{it}]\n", it + 1));
        format!("{HELM}a0: &a0 x\n{}", String::from_iter(levels))
    };
    migrate(doubled(18)).succeeds();
    let keys = String::from_iter((0..20_000).map(|it| format!("  k{it}: 1\n")));
    let merged = format!("{HELM}a: &a\n{keys}b:\n{}", "- <<: *a\n".repeat(20_000));
    for bomb in [doubled(60), merged] {
        migrate(bomb)
            .exits(2)
            .complains("larger than 4 MiB. Copy the `nsscache` values");
    }
}
