//! The names of the groups whose members can become root.

pub const NAMES: [&str; 9] = [
    "admin",
    "disk",
    "docker",
    "incus-admin",
    "libvirt",
    "lxd",
    "shadow",
    "sudo",
    "wheel",
];

pub fn is_root_group(name: &str) -> bool {
    NAMES.contains(&name)
}
