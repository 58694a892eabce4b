//! Text maps from files, HTTP and S3, and `ids import`.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};
use sup_tests::http::{Reply, ScriptedHttp};
use sup_tests::{Outcome, Run, Site, ssh_key};

use super::{ANN, Capped, MEMORY, MIB, make_fifo, switched_to, synced, write_sparse};

fn served_by(source: fn(&str) -> String, reply: Reply) -> (Site, ScriptedHttp) {
    let server = ScriptedHttp::start(move |_| reply.clone());
    let site = switched_to(&source(&server.url()));
    site.write("secret", "hunter2");
    (site, server)
}

fn http(url: &str) -> String {
    format!("type = 'http'\npasswd_url = '{url}/passwd'\nmax_reply_size = '1MiB'")
}

fn s3(url: &str) -> String {
    format!(
        "type = 's3'\nendpoint = '{url}'\nbucket = 'b'\npasswd_object = 'p'\ngroup_object = 'g'\n\
         access_key_id = 'id'\nsecret_access_key_file = 'secret'\nmax_reply_size = '1MiB'"
    )
}

#[test]
fn a_map_is_a_regular_file_within_max_file_size() {
    let site = synced();
    let size = |bytes| format!("source.max_file_size = {bytes}");
    site.configure(&size(ANN.len())).capped_sync().succeeds();
    site.configure(&size(ANN.len() - 1))
        .refuses("holds more than", "raise [source] max_file_size");
    site.configure("");
    write_sparse(&site, "source/sshkey", 1024 * MIB + 1);
    site.refuses("more than 1 GiB", "raise [source] max_file_size");
    make_fifo(&site, "source/shadow");
    site.refuses("shadow is not a regular file", "Save it as one");
    symlink("/dev/zero", site.path("source/group")).unwrap();
    site.refuses("group is not a regular file", "Save it as one");
}

#[test]
fn a_line_has_a_length_and_one_of_colons_costs_no_more_than_its_text() {
    let site = synced();
    site.map("shadow", "a".repeat(64 * MIB + 1));
    site.refuses("line 1 is longer than 64 MiB", "divide that record");
    site.map("shadow", ":".repeat(64 * MIB));
    site.capped_sync().succeeds().complains("shadow:1");
}

#[test]
fn records_members_and_keys_are_counted_before_they_are_built() {
    let site = synced();
    site.map("group", "a\n".repeat(2_000_001));
    site.refuses("more than 2000000 records", "raise [source] max_records");
    site.map("group", format!("g:x:70002:{}a", "a,".repeat(20_000_000)));
    site.refuses(
        "more than 20000000 members and keys",
        "raise [source] max_records",
    );

    site.configure("source.max_records = 2");
    let groups = format!("g:x:70002:{}ann\nh:x:70003:ann", "ann,".repeat(18));
    site.map("group", groups).capped_sync().succeeds();
    for (map, line) in [
        ("sshkey", format!("ann:{}", ssh_key(1))),
        ("netgroup", "n (h,,)".into()),
    ] {
        site.map(map, line)
            .refuses("more than 20 members and keys", "max_records");
        site.map(map, "");
    }
}

#[test]
fn namesakes_do_not_multiply_keys() {
    let site = synced();
    let passwd = |count| ANN.to_owned() + &"bo:x:70002:70002::/home/bo:/bin/sh\n".repeat(count);
    site.map("passwd", passwd(10))
        .map("sshkey", format!("bo:{}\n", ssh_key(1)).repeat(5000));
    site.capped_sync().succeeds().has_no_complaint();
    site.map("passwd", passwd(5000))
        .capped_sync()
        .succeeds()
        .complains("more than 10 records have this name");
    site.builder(&["keys", "bo"]).run().prints("");
}

#[test]
fn a_download_ends_at_max_reply_size_however_it_is_packed() {
    let whole = format!("{ANN}{}", "#".repeat(MIB - ANN.len()));
    served_by(http, Reply::ok(&*whole))
        .0
        .capped_sync()
        .succeeds();

    // Both formats allow one stream after another, so these unpack to a gibibyte.
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    let mut bzip2 = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    let block = "#".repeat(2 * MIB);
    gzip.write_all(block.as_bytes()).unwrap();
    bzip2.write_all(block.as_bytes()).unwrap();
    let (gzip, bzip2) = (gzip.finish().unwrap(), bzip2.finish().unwrap());
    for (source, reply) in [
        (http as fn(&str) -> String, Reply::ok(whole + "#")),
        (http, Reply::ok(&*block).endless()),
        (http, Reply::ok(gzip.repeat(450))),
        (http, Reply::ok(bzip2.repeat(450))),
        (http, Reply::ok(&*block).gzipped()),
        (s3, Reply::ok(&*block).endless()),
    ] {
        served_by(source, reply)
            .0
            .refuses("than 1 MiB", "raise [source] max_reply_size");
    }
}

#[test]
fn a_download_that_never_ends_stops_at_the_default_size() {
    let unset = |url: &str| format!("type = 'http'\npasswd_url = '{url}/passwd'");
    let (site, _server) = served_by(unset, Reply::ok("a".repeat(MIB)).endless());
    site.capped(256 * MIB + MEMORY, &["sync"])
        .run()
        .exits(1)
        .complains("larger than 256 MiB");
}

#[test]
fn a_map_in_a_bucket_is_counted_too() {
    let ann = |members: usize| json!({"Key": "ann", "Value": {"uid": 70001, "gid": 70001, "members": "ann\n".repeat(members - 1) + "ann"}});
    let holding = |items: Value| {
        let (site, server) = served_by(s3, Reply::json(&items));
        site.configure("source.max_records = 1");
        (site, server)
    };
    holding(json!([ann(10)])).0.capped_sync().succeeds();
    holding(json!([ann(11)]))
        .0
        .refuses("more than 10 members", "max_records");
    holding(json!([ann(1), ann(1)]))
        .0
        .refuses("more than 1 records", "max_records");
    holding(vec![json!({"": 0}); 20_000].into())
        .0
        .refuses("16384 JSON objects", "max_reply_size");
}

#[test]
fn an_import_has_a_size_and_a_count() {
    let site = synced();
    let import = |file| {
        site.unchanged_by(|site| site.capped(MEMORY, &["ids", "import", file]).run())
            .exits(1)
    };
    write_sparse(&site, "large", 1024 * MIB + 1);
    import("large")
        .complains("more than 1 GiB")
        .complains("import it in parts");
    fs::write(site.path("long"), "a::70002\n".repeat(2_000_001)).unwrap();
    import("long").complains("more than 2000000 records. Import it in parts");

    import("/dev/zero").complains("more than 1 GiB");
    let mut piped = site.capped(MEMORY, &["ids", "import", "-"]);
    let output = piped
        .stdin(File::open("/dev/zero").unwrap())
        .output()
        .unwrap();
    Outcome::new(&piped, output)
        .exits(1)
        .complains("more than 1 GiB");
}

#[test]
fn an_input_within_its_limit_that_outgrows_the_memory_is_an_error() {
    let site = synced();
    let refused = |arguments: &[&str]| {
        site.unchanged_by(|site| site.capped(64 * MIB, arguments).run())
            .exits(1)
            .complains("raise the limit")
    };
    write_sparse(&site, "large", 512 * MIB);
    refused(&["ids", "import", "large"]).complains("large");
    site.write("many", "a::70002\n".repeat(1_000_000));
    refused(&["ids", "import", "many"]).complains("out of memory");
    let groups = (0..1_000_000).map(|it| format!("g{it}::70002\n"));
    site.map("group", String::from_iter(groups));
    site.capped(64 * MIB, &["sync"])
        .run()
        .exits(1)
        .complains("out of memory");
    site.getent(&["passwd"]).prints(ANN);
    site.builder(&["status"]).run().exits(1);

    let unset = |url: &str| format!("type = 'http'\npasswd_url = '{url}/passwd'");
    let (site, _server) = served_by(unset, Reply::ok("a".repeat(MIB)).endless());
    site.capped(64 * MIB, &["sync"])
        .run()
        .exits(1)
        .complains("/passwd: the reply is too large for the memory");
}

#[test]
fn groups_that_share_a_gid_are_imported_in_linear_time() {
    let site = synced();
    let groups = String::from_iter((0..60_000).map(|it| format!("g{it}::70002\n")));
    site.write("groups", groups)
        .capped(MEMORY, &["ids", "import", "groups"])
        .run()
        .succeeds()
        .says("60000 new groups");
}
