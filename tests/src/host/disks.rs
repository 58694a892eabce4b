//! File systems that really hang, and disks with a given room.

use super::Host;

/// Thaws its file system when it is dropped. Until then, the host could not end.
pub struct Frozen<'a>(&'a Host, &'a str);

impl Host {
    /// Covers a folder with a FUSE mount whose server never answers, as a dead NFS server would
    /// not. `umount -l` uncovers it.
    pub fn hang(&self, folder: &str) -> &Self {
        let script = r#"exec 3<>/dev/fuse
            mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0,allow_other dead "$1"
            setsid -f sleep 3600 </dev/null >/dev/null 2>&1"#;
        self.run("sh", &["-ec", script, "sh", folder]).succeeds();
        self
    }

    /// Mounts an ext4 of 16 MiB, which can be frozen and has `chattr`.
    pub fn mount_disk(&self, folder: &str) -> &Self {
        let script = r#"image=$(mktemp); truncate -s 16M "$image"; mkfs.ext4 -q -m 0 "$image"
            mkdir -p "$1"; mount -o loop "$image" "$1""#;
        self.run("sh", &["-ec", script, "sh", folder]).succeeds();
        self
    }

    /// Whatever writes to a disk of `mount_disk` then hangs, and not even KILL ends it.
    pub fn freeze<'a>(&'a self, folder: &'a str) -> Frozen<'a> {
        let script = r#"[ "$(findmnt -no FSTYPE -M "$1")" = ext4 ]; fsfreeze -f "$1""#;
        self.run("sh", &["-ec", script, "sh", folder]).succeeds();
        Frozen(self, folder)
    }

    /// Puts a copy of a folder on a tmpfs in its place, for `leave_room`.
    pub fn move_to_tmpfs(&self, folder: &str) -> &Self {
        let script = r#"new=$(mktemp -d); mount -t tmpfs -o mode=755 tmpfs "$new"
            mkdir -p "$1"; cp -a "$1/." "$new"; mount --bind "$new" "$1""#;
        self.run("sh", &["-ec", script, "sh", folder]).succeeds();
        self
    }

    /// On a tmpfs that is not empty.
    pub fn leave_room(&self, folder: &str, pages: u32, inodes: u32) -> &Self {
        let script = r#"set -- "$@" $(stat -fc '%b %f %c %d' "$1")
            mount -o "remount,nr_blocks=$(($4 - $5 + $2)),nr_inodes=$(($6 - $7 + $3))" "$1""#;
        let [pages, inodes] = [pages, inodes].map(|it| it.to_string());
        self.run("sh", &["-ec", script, "sh", folder, &pages, &inodes])
            .succeeds();
        self
    }
}

impl Drop for Frozen<'_> {
    fn drop(&mut self) {
        self.0.run("fsfreeze", &["-u", self.1]);
    }
}
