//! 389 DS with FreeIPA's layout, its rights to read, and as much of its schema as the rules need.

use std::process::Command;

use sup_tests::debian::Package;
use sup_tests::ldap::{BASE, Ds389, Entry};
use sup_tests::{Run, Site, artifacts};

const TEXT: &str = "EQUALITY caseIgnoreMatch SYNTAX 1.3.6.1.4.1.1466.115.121.1.15";
const DN: &str = "EQUALITY distinguishedNameMatch SYNTAX 1.3.6.1.4.1.1466.115.121.1.12";
const FLAG: &str = "EQUALITY booleanMatch SYNTAX 1.3.6.1.4.1.1466.115.121.1.7";
pub const STUDENTS: u32 = 12;

fn schema() -> String {
    let attributes = [
        (
            "ipaUniqueID fqdn userCategory hostCategory serviceCategory accessRuleType accessTime",
            TEXT,
        ),
        ("memberUser memberHost memberService", DN),
        ("ipaEnabledFlag", FLAG),
    ];
    let attributes =
        (attributes.iter()).flat_map(|(names, kind)| names.split(' ').map(move |it| (it, kind)));
    let attributes = attributes
        .map(|(name, kind)| format!("attributeTypes: ( {name}-oid NAME '{name}' {kind} )\n"));
    let classes = [
        ("ipaHost", "AUXILIARY MUST fqdn"),
        ("ipaHostGroup", "SUP groupOfNames"),
        ("ipaHBACService", "MUST cn"),
        ("ipaHBACServiceGroup", "SUP groupOfNames"),
        (
            "ipaHBACRule",
            "MUST ( ipaUniqueID $ cn $ accessRuleType ) MAY ( ipaEnabledFlag $ accessTime $ memberUser \
            $ userCategory $ memberHost $ hostCategory $ memberService $ serviceCategory )",
        ),
    ];
    let classes =
        classes.map(|(name, rest)| format!("objectClasses: ( {name}-oid NAME '{name}' {rest} )\n"));
    format!(
        "dn: cn=schema\nchangetype: modify\nadd: attributeTypes\n{}-\nadd: objectClasses\n{}\n",
        String::from_iter(attributes),
        classes.concat()
    )
}

/// From `ann`, `%group`, `@host`, `@@hostgroup`, `:service` or `::servicegroup`.
pub fn place(name: &str) -> String {
    let kinds = [
        ("%", "cn={},cn=groups,cn=accounts"),
        ("@@", "cn={},cn=hostgroups,cn=accounts"),
        ("@", "fqdn={}.example.org,cn=computers,cn=accounts"),
        ("::", "cn={},cn=hbacservicegroups,cn=hbac"),
        (":", "cn={},cn=hbacservices,cn=hbac"),
        ("", "uid={},cn=users,cn=accounts"),
    ];
    let mut places = kinds
        .iter()
        .filter_map(|(mark, dn)| Some(dn.replace("{}", name.strip_prefix(mark)?)));
    places.next().unwrap()
}

pub fn dns(names: &str) -> Vec<String> {
    Vec::from_iter(
        names
            .split_whitespace()
            .map(|it| format!("{},{BASE}", place(it))),
    )
}

/// An enabled one that allows. `*` is the category `all`.
pub fn rule(name: &str, [users, hosts, services]: [&str; 3]) -> Entry {
    let mut rule = Entry::new(&format!("ipaUniqueID={name}-id,cn=hbac"), &["ipaHBACRule"])
        .with("cn", name)
        .with("accessRuleType", "allow")
        .with("ipaEnabledFlag", "TRUE");
    for (word, members) in [("User", users), ("Host", hosts), ("Service", services)] {
        rule = match members {
            "*" => rule.with(&format!("{word}Category"), "All"),
            _ => rule.with_all(&format!("member{word}"), dns(members)),
        };
    }
    rule
}

fn entries() -> Vec<Entry> {
    let readable_by = |who| {
        format!(
            "(targetattr != \"userPassword\")(version 3.0; acl \"read\"; allow (read, search, compare) userdn = \"ldap:///{who}\";)"
        )
    };
    let container = |place: &str| Entry::new(place, &["nsContainer"]);
    let mut all = Vec::from(
        ["cn=accounts", "cn=hbac"].map(|it| container(it).with("aci", readable_by("all"))),
    );
    all.push(container("cn=users,cn=accounts").with("aci", readable_by("anyone")));
    all.extend(
        ["groups", "computers", "hostgroups"].map(|it| container(&format!("cn={it},cn=accounts"))),
    );
    all.extend(
        ["hbacservices", "hbacservicegroups"].map(|it| container(&format!("cn={it},cn=hbac"))),
    );
    all.push(
        Entry::new("uid=sup", &["account", "simpleSecurityObject"])
            .with("userPassword", "Reader-0f-tests"),
    );
    let students = Vec::from_iter((0..STUDENTS).map(|it| format!("s{it:02}")));
    let people = ["ann", "bo", "cy", "dev", "eve", "fay"]
        .into_iter()
        .chain(students.iter().map(String::as_str));
    all.extend(
        people
            .zip(20001..)
            .map(|(name, uid)| Entry::user(name, uid).at(&place(name))),
    );
    for host in ["login1", "login2", "gpu1", "web"] {
        all.push(Entry::new(&place(&format!("@{host}")), &["nsHost", "ipaHost"]).with("cn", host));
    }
    all.extend([":sshd", ":ftp"].map(|it| Entry::new(&place(it), &["ipaHBACService"])));
    let group = |name, class, members: &str| {
        Entry::new(&place(name), &[class]).with_all("member", dns(members))
    };
    let posix = |name, gid: &str, members| {
        group(name, "groupOfNames", members)
            .with_all("objectClass", ["groupOfNames", "posixGroup"])
            .with("gidNumber", gid)
    };
    all.extend([
        // Everybody's primary group, which FreeIPA does not take for a membership.
        posix("%lab", "30000", "bo"),
        // SUP refuses it for its gid.
        posix("%old", "12", "fay"),
        group("%staff", "groupOfNames", "cy %lab"),
        group("%students", "groupOfNames", &students.join(" ")),
        group("@@front", "ipaHostGroup", "@login1 @login2"),
        group("@@cluster", "ipaHostGroup", "@gpu1 @@front"),
        group("::remote", "ipaHBACServiceGroup", ":sshd :ftp"),
        group("::files", "ipaHBACServiceGroup", ":ftp"),
        rule("admins", ["ann", "*", "*"]),
        rule("staff", ["%staff", "@@cluster", "::remote"]),
        rule("course", ["%students", "@login2", ":sshd"]),
        rule("open", ["*", "@web", ":sshd"]),
        rule("old", ["%old", "@gpu1", ":sshd"]),
        rule("ftp", ["*", "*", ":ftp ::files"]),
        rule("allow_all", ["*", "*", "*"]).with("ipaEnabledFlag", "FALSE"),
        rule("spelt", ["*", "*", ":SSHD"])
            .with("UserCategory", "some")
            .with(
                "memberUser",
                "UID=Dev, CN=Users, cn=accounts,DC=Example,dc=org",
            )
            .with("HostCategory", "some")
            .with(
                "memberHost",
                "FQDN=Login1.Example.ORG, cn=Computers,cn=accounts,dc=example,dc=org",
            ),
    ]);
    all
}

pub fn start() -> Ds389 {
    let server = Ds389::with_content_sync(&["MemberOf Plugin"]);
    server.modify(&(schema() + &String::from_iter(entries().iter().map(Entry::ldif))));
    server
}

/// With the guide's settings, but for where the server is and how to bind.
pub fn site() -> Site {
    let guide =
        std::fs::read_to_string(artifacts::checkout().join("docs/guides/host-rules.md")).unwrap();
    let settings = guide
        .split("```")
        .nth(1)
        .unwrap()
        .strip_prefix("toml")
        .unwrap();
    let settings = (settings.replace("ldaps://ipa.example.org", "ldap://localhost"))
        .replace("cn=sysaccounts,cn=etc,", "")
        .replace("/etc/sup/", "");
    let site = Site::new();
    site.write("sup.toml", settings)
        .write("ldap-password", "Reader-0f-tests");
    site
}

/// A line for each host: its name, and whom libipa_hbac lets in there.
pub fn oracle(server: &Ds389, hosts: &[&str]) -> String {
    let search = [
        "-LLL",
        "-o",
        "ldif-wrap=no",
        "-b",
        BASE,
        "(objectClass=*)",
        "*",
        "memberOf",
    ];
    let ldif = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &ldif,
        server.as_admin("ldapsearch", &search).succeeds().stdout,
    )
    .unwrap();
    let library = Package::fetch("libipa-hbac0").file("libipa_hbac.so.0");
    let module = Package::fetch("python3-libipa-hbac").file("pyhbac*.so");
    let mut python = Command::new("/usr/bin/python3");
    python.env("LD_LIBRARY_PATH", library.parent().unwrap());
    python.env("PYTHONPATH", module.parent().unwrap());
    python
        .args(["-c", include_str!("oracle.py")])
        .arg(ldif.path());
    python.args(hosts).run().succeeds().stdout
}
