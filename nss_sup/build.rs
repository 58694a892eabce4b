fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    for argument in [
        "-Wl,-soname,libnss_sup.so.2",
        // Unloading would forget the mappings while threads may still read them.
        "-Wl,-z,nodelete",
        // An undefined symbol fails the link, which is how a panic path is caught.
        "-Wl,-z,defs",
        // It has no constructor, and each page and symbol adds to the first lookup of a process.
        "-nostartfiles",
    ] {
        println!("cargo::rustc-cdylib-link-arg={argument}");
    }
}
