//! What the directory may ask for by itself, and what only with the site's word.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use sup_model::tables::automount::{Content, MountPath, Options, OutsideMap};

/// Those whose helper runs no program that the location or an option could choose.
const FILE_SYSTEMS: [&str; 6] = ["nfs", "nfs4", "cifs", "smb3", "lustre", "ceph"];
/// None of them names a local file or program, or changes what is mounted where.
const OPTIONS: &str = "
    ro rw defaults exec noexec nosuid nodev sync async dirsync atime noatime diratime nodiratime
    relatime norelatime strictatime lazytime nosymfollow mand nomand auto noauto nouser _netdev
    nofail quota noquota grpid acl noacl user_xattr nouser_xattr
    strict nonstrict nobind browse nobrowse timeout use-weight-only no-use-weight-only
    hard soft softerr softreval intr nointr bg fg retry timeo retrans rsize wsize vers nfsvers
    minorversion v3 v4 v4.0 v4.1 v4.2 tcp udp rdma proto port mountport mountproto mountvers namlen
    ac noac actimeo acregmin acregmax acdirmin acdirmax cto nocto lock nolock local_lock lookupcache
    nconnect max_connect sharecache nosharecache resvport noresvport rdirplus nordirplus fsc nofsc
    sec xprtsec sloppy posix noposix migration nomigration trunkdiscovery notrunkdiscovery write
    addr clientaddr mountaddr mounthost tcp6 udp6 rdma6 nfsv3 nfsv4 nosoftreval nostrictatime
    nolazytime iversion noiversion symlink forcedirectio noforcedirectio llock largefiles
    multiuser guest user username domain dom workgroup uid gid cruid forceuid forcegid file_mode
    dir_mode iocharset cache seal sign perm noperm serverino noserverino nobrl nounix unix mfsymlinks
    cifsacl nodfs nocase mapchars mapposix echo_interval multichannel
    flock localflock noflock lazystatfs nolazystatfs user_fid2path encrypt noencrypt
    name fs mds_namespace ms_mode recover_session rasize";

/// One word of `automount_allow`.
#[derive(Clone)]
pub struct Allowance(String);

sup_config::from_text!(
    Allowance,
    "one option such as \"suid\", a folder other than \"/\", or a map such as \"program:/etc/auto.smb\"",
    |text| {
        let folder = MountPath::fixed(text).map(String::from);
        let is_option = Options::parse(text).is_ok_and(|it| it.iter().eq([text]))
            && (!text.contains('=') || text.starts_with("fstype="));
        let is_word = is_option || OutsideMap::parse(text).is_ok();
        folder.ok().or(is_word.then(|| text.into())).map(Self)
    }
);

#[derive(Clone, Copy)]
pub struct Allowed<'a>(pub &'a [Allowance]);

impl Allowed<'_> {
    pub fn has(self, word: &str) -> bool {
        self.0.iter().any(|it| it.0 == word)
    }

    pub fn covers(self, folder: &Path) -> bool {
        (self.0.iter()).any(|it| it.0.starts_with('/') && folder.starts_with(&it.0))
    }

    /// The first word that it needs, and that the site has not given.
    pub fn lacks(self, content: &Content) -> Option<String> {
        let mut needs = Vec::new();
        match content {
            Content::Map => {}
            Content::Entry(entry) => {
                for offset in entry.offsets() {
                    needs.extend(offset.is_local().then(|| "local".into()));
                    needs.extend(unusual(&offset.options));
                }
                needs.extend(entry.is_stacked().then(|| "offsets".into()));
            }
            Content::Outside(map, options) => {
                needs.push(map.to_string());
                needs.extend(unusual(options));
            }
        }
        needs.into_iter().find(|it| !self.has(it))
    }

    /// Ends them with what no earlier option can undo. Gives the words that it took out.
    pub fn harden(self, options: &mut Options) -> Vec<&'static str> {
        let mut taken = Vec::new();
        for (word, opposite) in [("suid", "nosuid"), ("dev", "nodev")] {
            if !self.has(word) {
                taken.extend(options.remove(word).then_some(word));
                options.end_with(opposite);
            }
        }
        // Where the server is this host, autofs would bind the folder, and drop those two.
        if options.file_system().starts_with("nfs") && !self.has("local") {
            options.end_with("nobind");
        }
        taken
    }
}

fn unusual(options: &Options) -> impl Iterator<Item = String> {
    static KNOWN: LazyLock<BTreeSet<&str>> = LazyLock::new(|| OPTIONS.split_whitespace().collect());
    let need = |option: &str| match option.split_once('=').unwrap_or((option, "")) {
        ("fstype", "bind") => Some("local".into()),
        ("fstype", kind) => (!FILE_SYSTEMS.contains(&kind)).then(|| option.into()),
        _ if matches!(option, "suid" | "dev") => None,
        (name, _) => (!KNOWN.contains(name)).then(|| name.into()),
    };
    options.iter().filter_map(need)
}
