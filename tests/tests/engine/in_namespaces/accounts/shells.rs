use sup_tests::{Publisher, Site};

use super::Node;

const BARRED: &str = "/opt/absent/nologin /bin/false /usr/sbin/nologin /usr/sbin/nologin";

/// The last four are kept out: two by their shells, one by a bad shell, and one by an expiry.
fn with_shells(site: &Site) -> Node<'_> {
    let shells = ["/bin/bash", "/bin/zsh", "/bin/tcsh", ""];
    let shells = shells.into_iter();
    let shells = shells.chain(["/opt/absent/nologin", "/bin/false", "zsh", "/bin/zsh"]);
    let lines = (shells.zip(0..)).map(|(shell, n)| format!("u{n}:x:700{n}:7000:::{shell}\n"));
    (site.map("passwd", String::from_iter(lines))).map("shadow", "u7:*::::::1:\n");
    Node::of(site)
}

#[test]
fn the_lists_replace_shells_but_let_nobody_in() {
    let site = Site::new();
    let node = with_shells(&site);
    for (settings, shells) in [
        ("", "/bin/bash /bin/zsh /bin/tcsh /bin/bash"),
        (
            "allowed_shells = ['*']",
            "/bin/bash /bin/sh /bin/sh /bin/bash",
        ),
        (
            "shell_fallback = '/bin/ksh'",
            "/bin/bash /bin/ksh /bin/ksh /bin/bash",
        ),
        (
            "allowed_shells = ['/bin/zsh', '/opt/absent/nologin']\ndefault_shell = '/bin/tcsh'",
            "/bin/bash /bin/sh /sbin/nologin /bin/tcsh",
        ),
        (
            "vetoed_shells = ['/bin/bash', '/bin/false']",
            "/bin/sh /sbin/nologin /sbin/nologin /bin/bash",
        ),
        (
            "vetoed_shells = ['/bin/ksh']\nshell = '/bin/ksh'",
            "/bin/ksh /bin/ksh /bin/ksh /bin/ksh",
        ),
    ] {
        node.configure(&format!("[accounts]\n{settings}"));
        let sync = node.run(&["sync", "--force"]).succeeds();
        assert_eq!(
            sync.stderr.contains("in neither"),
            shells.contains("nologin")
        );
        // `shell` mends a bad shell that bars nobody.
        let barred = match settings.contains("\nshell =") {
            true => BARRED.replacen("/usr/sbin/nologin", "/bin/ksh", 1),
            false => BARRED.into(),
        };
        assert_eq!(node.cut("passwd", &[7]), format!("{shells} {barred}"));
    }
}

#[test]
fn each_node_goes_by_its_own_shells_and_sees_them_change() {
    let publisher = Publisher::new(Site::new());
    let (host, follower) = (with_shells(&publisher), publisher.node());
    let follower = Node::of(&follower);
    let settings = "accounts.allowed_shells = '*'";
    for node in [&host, &follower] {
        node.sync_with(settings).never_shows("/bin/zsh");
        node.getent(&["passwd", "u1"]).says(":/bin/sh\n");
    }
    follower.write("etc/shells", "/bin/bash\r\n/bin/zsh\r\n");
    follower.run(&["sync"]).succeeds();
    follower.getent(&["passwd", "u1"]).says(":/bin/zsh\n");
    host.getent(&["passwd", "u1"]).says(":/bin/sh\n");
}
