//! PAM's account check, through libpam. Its modules may do anything, so this is for a child process.

#![expect(unsafe_code, reason = "calls libpam, and mounts a folder")]

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{io, ptr};

use crate::library::Library;

const PAM_SUCCESS: c_int = 0;
const PAM_NEW_AUTHTOK_REQD: c_int = 12;
const PAM_CONV_ERR: c_int = 19;
const PAM_SILENT: c_int = 0x8000;

type Handle = *mut c_void;
type Text = *const c_char;
type Start = unsafe extern "C" fn(Text, Text, &Conversation, &mut Handle) -> c_int;
type StartIn = unsafe extern "C" fn(Text, Text, &Conversation, Text, &mut Handle) -> c_int;
type Step = unsafe extern "C" fn(Handle, c_int) -> c_int;
type Describe = unsafe extern "C" fn(Handle, c_int) -> Text;

#[repr(C)]
struct Conversation {
    answer: extern "C" fn(c_int, *const c_void, *mut c_void, *mut c_void) -> c_int,
    data: *mut c_void,
}

extern "C" fn decline(_: c_int, _: *const c_void, _: *mut c_void, _: *mut c_void) -> c_int {
    PAM_CONV_ERR
}

/// PAM's words, if the stack of `service` in `folder` refuses `user`. A password that is due for
/// change is no refusal.
pub fn refusal(folder: &Path, service: &str, user: &OsStr) -> io::Result<Option<String>> {
    let missing = || io::Error::other("libpam.so.0 does not load");
    let library = Library::load(c"libpam.so.0").ok_or_else(missing)?;
    let folder = CString::new(folder.as_os_str().as_bytes())?;
    let (service, user) = (CString::new(service)?, CString::new(user.as_bytes())?);
    let (service, user) = (service.as_ptr(), user.as_ptr());
    let conversation = Conversation {
        answer: decline,
        data: ptr::null_mut(),
    };
    let mut handle = ptr::null_mut();
    // SAFETY: the types are the signatures in <security/pam_appl.h>. The strings and the
    // conversation outlive the handle, which is used only between a good start and its end.
    // `pam_strerror` ignores its handle, and gives a static string.
    unsafe {
        let check: Step = library.function(c"pam_acct_mgmt").ok_or_else(missing)?;
        let end: Step = library.function(c"pam_end").ok_or_else(missing)?;
        let describe: Describe = library.function(c"pam_strerror").ok_or_else(missing)?;
        let mut code = match library.function::<StartIn>(c"pam_start_confdir") {
            Some(start) => start(service, user, &conversation, folder.as_ptr(), &mut handle),
            None => {
                let start: Start = library.function(c"pam_start").ok_or_else(missing)?;
                mount_as_pam_d(&folder)?;
                start(service, user, &conversation, &mut handle)
            }
        };
        if code == PAM_SUCCESS {
            code = check(handle, PAM_SILENT);
            end(handle, code);
        }
        let words = CStr::from_ptr(describe(ptr::null_mut(), code)).to_string_lossy();
        Ok((![PAM_SUCCESS, PAM_NEW_AUTHTOK_REQD].contains(&code)).then(|| words.into()))
    }
}

/// For this process alone. Before 1.4, as on EL8, PAM reads no other folder.
fn mount_as_pam_d(folder: &CStr) -> io::Result<()> {
    // SAFETY: both are C strings, and these kinds of mount take no type and no data.
    let mount = |from: &CStr, to: &CStr, flags| unsafe {
        libc::mount(from.as_ptr(), to.as_ptr(), ptr::null(), flags, ptr::null()) == 0
    };
    // SAFETY: it takes no pointer, and leaves the descriptors shared.
    let is_mounted = unsafe { libc::unshare(libc::CLONE_NEWNS) == 0 }
        && mount(c"none", c"/", libc::MS_REC | libc::MS_PRIVATE)
        && mount(folder, c"/etc/pam.d", libc::MS_BIND);
    is_mounted.then_some(()).ok_or_else(|| {
        let cause = io::Error::last_os_error();
        io::Error::other(format!("this PAM needs a mount namespace: {cause}"))
    })
}
