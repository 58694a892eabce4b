//! The system's own programs.

use super::pair::Pair;

#[test]
fn getent_lists_the_same_databases() {
    let pair = Pair::standard();
    for map in ["passwd", "group", "shadow"] {
        let listing = pair.agree(&["getent", map]).succeeds().stdout;
        assert_eq!(listing.lines().count(), 1 + pair.keys(map, 0).count());
    }
}

#[test]
fn getent_finds_and_misses_the_same_keys() {
    let pair = Pair::standard();
    for (words, shown) in [
        (["passwd", "zoë"], "Zoë 山田"),
        (["passwd", "2147483648"], "dan@example.org"),
        (["group", "Domain Users"], ":3000:"),
        (["group", "3002"], "u5299"),
        (["shadow", "bob"], ":99999:"),
        (["initgroups", "alice"], " 4099 "),
    ] {
        let [database, key] = words;
        let found = pair.agree(&["getent", database, key]);
        found.succeeds().says(shown);
    }
    for database in ["passwd", "group", "shadow"] {
        pair.agree(&["getent", database, "unknown"]).exits(2);
    }
}

#[test]
fn id_shows_the_same_ids_and_names() {
    let pair = Pair::standard();
    for (user, shown) in [
        ("alice", "gid=3000(Domain Users)"),
        ("2004", "4099(p4099)"),
        ("bob", "gid=3999 groups=3999"),
        ("host$", "uid=4294967294(host$) gid=4294967294(top)"),
        ("dan@example.org", "groups=3001(admins)\n"),
    ] {
        pair.agree(&["id", user]).succeeds().says(shown);
    }
    pair.agree(&["id", "unknown"]).exits(1);
}

#[test]
fn a_shell_expands_the_same_home() {
    let echo = Pair::standard().agree(&["sh", "-c", "echo ~bob ~unknown"]);
    echo.prints("/home/with space ~unknown\n");
}
