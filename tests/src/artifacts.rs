//! The programs under test, and the C programs that exercise them.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use crate::Run;

/// The top of the checkout.
pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The folder of the profile that this program was built in, such as `target/debug`.
fn profile_dir() -> PathBuf {
    let program = env::current_exe().unwrap();
    let mut folders = program.ancestors().skip(1);
    folders.find(|dir| !dir.ends_with("deps")).unwrap().into()
}

/// A folder beside cargo's own output.
pub fn target_dir(name: &str) -> PathBuf {
    let dir = profile_dir().with_file_name(name);
    fs::create_dir_all(&dir).unwrap();
    dir
}

/// Brings a target of the Makefile up to date, so that a bare `cargo test` tests nothing stale.
/// The Makefile's own test commands have done that, and list the targets in `SUP_MADE`.
pub fn ensure_made(target: &str) {
    if env::var("SUP_MADE").is_ok_and(|made| made.split(' ').any(|it| it == target)) {
        return;
    }
    let turn = File::create(profile_dir().with_file_name("make.lock")).unwrap();
    turn.lock().unwrap();
    let mut make = Command::new("make");
    // Some build scripts watch what cargo tells a test about its package, and would run again.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            make.env_remove(&name);
        }
    }
    make.current_dir(checkout())
        .env("CARGO_TARGET_DIR", profile_dir().parent().unwrap())
        .args([target, concat!("CARGO=", env!("CARGO"))])
        .run()
        .succeeds();
}

/// The file of a package, in a folder that the Makefile has filled.
pub fn package_in(folder: &Path, package: &str, ending: &str) -> PathBuf {
    let files = fs::read_dir(folder).unwrap();
    let mut names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let name = names.find(|name| name.starts_with(package) && name.ends_with(ending));
    folder.join(name.unwrap_or_else(|| panic!("no {package}*{ending} in {folder:?}")))
}

/// Names a folder with the programs of another processor or glibc, to test in place of this build's.
/// It has `lib/libnss_sup.so.2`, a compiler `cc`, and `bin`, where `NAME` is a link to `../run`,
/// which starts `NAME.elf`.
pub const PLATFORM_VARIABLE: &str = "SUP_TEST_PLATFORM";

fn other_platform() -> Option<PathBuf> {
    env::var_os(PLATFORM_VARIABLE).map(PathBuf::from)
}

/// Makes a file under another name and renames it, since test programs may run side by side.
pub(crate) fn put_in_place(path: &Path, make: impl FnOnce(&Path)) {
    let draft = path.with_extension(format!("draft{}", std::process::id()));
    make(&draft);
    fs::rename(draft, path).unwrap();
}

/// `sup-builder`, optimised if this program is.
pub fn builder() -> &'static Path {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
        if let Some(platform) = other_platform() {
            return platform.join("bin/sup-builder");
        }
        let (target, folder) = if cfg!(debug_assertions) {
            ("debug", "debug")
        } else {
            ("all", "release")
        };
        ensure_made(target);
        target_dir(folder).join("sup-builder")
    });
    &BUILT
}

/// The module exactly as it ships, under the name that glibc loads.
pub fn module() -> &'static Path {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
        if let Some(platform) = other_platform() {
            return platform.join("lib/libnss_sup.so.2");
        }
        ensure_made("module");
        for library in ["libnss_sup.so", "libnss_sup_first.so"] {
            put_in_place(&target_dir("lib").join(format!("{library}.2")), |draft| {
                fs::copy(target_dir("module").join(library), draft).unwrap();
            });
        }
        target_dir("lib").join("libnss_sup.so.2")
    });
    &BUILT
}

/// The library that gives the module its second name.
pub fn module_as_first() -> PathBuf {
    module().with_file_name("libnss_sup_first.so.2")
}

/// Compiles a C file, given from the top of the checkout, into `output` with `flags`.
pub fn compile_c(source: &str, output: &str, flags: &[&str]) -> PathBuf {
    static BUILT: Mutex<BTreeMap<String, PathBuf>> = Mutex::new(BTreeMap::new());
    let compile_with = |compiler: &OsStr, program: &Path| {
        put_in_place(program, |draft| {
            Command::new(compiler)
                .current_dir(checkout())
                .args(["-O2", "-g", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE"])
                .args(["-Iinclude", "-pthread", source, "-o"])
                .arg(draft)
                .args(flags)
                .run()
                .succeeds();
        });
    };
    let compile = || {
        let Some(platform) = other_platform() else {
            let program = target_dir("c").join(output);
            compile_with(&env::var_os("CC").unwrap_or("cc".into()), &program);
            return program;
        };
        let launcher = platform.join("bin").join(output);
        compile_with(
            platform.join("cc").as_ref(),
            &launcher.with_extension("elf"),
        );
        symlink("../run", &launcher).unwrap();
        launcher
    };
    let mut built = BUILT.lock().unwrap();
    built.entry(output.into()).or_insert_with(compile).clone()
}

/// The library that adds `CLOCK_ERROR` seconds to the time of day when it is preloaded.
pub fn wrong_clock() -> PathBuf {
    compile_c(
        "tests/c/wrong_clock.c",
        "wrong_clock.so",
        &["-shared", "-fPIC"],
    )
}

/// The library that kills the builder, or fails one of its calls, when it is preloaded.
pub fn saboteur() -> PathBuf {
    let flags = ["-shared", "-fPIC", "-ldl"];
    compile_c("tests/c/saboteur.c", "saboteur.so", &flags)
}

/// Compiles `tests/c/<name>.c` so that it can call the module's entry points itself.
pub fn linked_to_module(name: &str) -> PathBuf {
    let flags = ["-rdynamic", "-ldl", module().to_str().unwrap()];
    compile_c(&format!("tests/c/{name}.c"), name, &flags)
}
