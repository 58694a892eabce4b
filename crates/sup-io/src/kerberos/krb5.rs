//! Keytabs, credential caches and the KDC. Whatever asks the KDC blocks.

use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::SystemTime;
use std::{env, mem, ptr};

use rustix::fs::{MemfdFlags, memfd_create};

use super::api::{Api, Code, Creds, Error, Handle, Key, NULL, Text, api, text};

const END_OF_KEYTAB: Code = -1_765_328_202;

/// One of the library's contexts.
pub struct Krb5 {
    api: &'static Api,
    context: Handle,
    /// The library looks at this file again and again.
    _settings: File,
}

pub struct KeytabEntry {
    pub principal: String,
    pub version: u32,
}

/// What the library has allocated, with the way to free it.
struct Owned<F: Fn(Handle)>(Handle, F);

impl<F: Fn(Handle)> Drop for Owned<F> {
    fn drop(&mut self) {
        self.1(self.0);
    }
}

/// Calls a function that takes the context first.
macro_rules! call {
    ($krb5:ident.$function:ident($($argument:expr),*)) => {
        // SAFETY: the context is open. Each other pointer is null where the library allows that,
        // a C string that outlives the call, or a value of the library's that is not yet freed.
        unsafe { ($krb5.api.$function)($krb5.context, $($argument),*) }
    };
}

/// Calls a function whose last argument receives what `$free` frees.
macro_rules! own {
    ($krb5:ident.$function:ident($($argument:expr),*), $free:ident) => {{
        let mut made = NULL;
        $krb5.check(call!($krb5.$function($($argument,)* &mut made)))?;
        Owned(made, |it| _ = call!($krb5.$free(it)))
    }};
}

impl Krb5 {
    /// `settings` are lines of krb5.conf, which come before the system's own.
    pub fn new(settings: &str) -> Result<Self, Error> {
        let api = api()?;
        let file = memfd_create("krb5.conf", MemfdFlags::CLOEXEC).map_err(io::Error::from)?;
        let mut file = File::from(file);
        file.write_all(settings.as_bytes())?;
        let system = env::var("KRB5_CONFIG").unwrap_or_else(|_| "/etc/krb5.conf".into());
        let files = text(format!("/proc/self/fd/{}:{system}", file.as_raw_fd()))?;
        let mut krb5 = Self {
            api,
            context: NULL,
            _settings: file,
        };
        let (mut profile, mut code) = (NULL, 0);
        // SAFETY: `files` is a C string, and the context copies the profile. With none, it reads
        // the system's files.
        unsafe {
            if !settings.is_empty() {
                let read = (api.profile_init_path)(files.as_ptr(), &mut profile);
                code = Code::try_from(read).unwrap_or(libc::EINVAL);
            }
            if code == 0 {
                code = (api.krb5_init_context_profile)(profile, 0, &mut krb5.context);
            }
            if !profile.is_null() {
                (api.profile_abandon)(profile);
            }
        }
        krb5.check(code).map(|()| krb5)
    }

    pub fn entries(&self, keytab: &Path) -> Result<Vec<KeytabEntry>, Error> {
        let (keytab, mut cursor) = (self.keytab(keytab)?, NULL);
        self.check(call!(self.krb5_kt_start_seq_get(keytab.0, &mut cursor)))?;
        let mut entries = Vec::new();
        let end = loop {
            // SAFETY: it holds only numbers and a raw pointer.
            let mut key: Key = unsafe { mem::zeroed() };
            match call!(self.krb5_kt_next_entry(keytab.0, &mut key, &mut cursor)) {
                0 => {}
                END_OF_KEYTAB => break Ok(()),
                code => break self.check(code),
            }
            let version = key.version;
            let principal = self.name_of(key.principal);
            entries.push(principal.map(|principal| KeytabEntry { principal, version }));
            call!(self.krb5_free_keytab_entry_contents(&mut key));
        };
        call!(self.krb5_kt_end_seq_get(keytab.0, &mut cursor));
        end.and_then(|()| entries.into_iter().collect())
    }

    /// The one that `klist` would show.
    pub fn default_cache(&self) -> String {
        copied(call!(self.krb5_cc_default_name()))
    }

    /// Whose tickets a cache holds.
    pub fn owner(&self, cache: &str) -> Result<String, Error> {
        let cache = self.cache(cache)?;
        let owner = own!(self.krb5_cc_get_principal(cache.0), krb5_free_principal);
        self.name_of(owner.0)
    }

    /// By `[domain_realm]`, which asks no DNS.
    pub fn realm_of(&self, host: &str) -> Result<Option<String>, Error> {
        let host = text(host)?;
        let realms = own!(
            self.krb5_get_host_realm(host.as_ptr()),
            krb5_free_host_realm
        );
        // SAFETY: it is a list of C strings, with a null pointer at its end.
        let first = copied(unsafe { *realms.0.cast::<Text>() });
        Ok(Some(first).filter(|it| !it.is_empty()))
    }

    /// As `kinit -k` does.
    pub fn log_in(&self, client: &str, keytab: &Path, cache: &str) -> Result<(), Error> {
        let (client, keytab) = (self.principal(client)?, self.keytab(keytab)?);
        let (mut ticket, for_kdc) = (Creds::between(NULL, NULL), ptr::null());
        self.check(call!(self.krb5_get_init_creds_keytab(
            &mut ticket,
            client.0,
            keytab.0,
            0,
            for_kdc,
            NULL
        )))?;
        let stored = self.cache(cache).and_then(|cache| {
            self.check(call!(self.krb5_cc_initialize(cache.0, client.0)))?;
            self.check(call!(self.krb5_cc_store_cred(cache.0, &mut ticket)))
        });
        call!(self.krb5_free_cred_contents(&mut ticket));
        stored
    }

    pub fn copy_cache(&self, from: &str, to: &str) -> Result<(), Error> {
        let from = self.cache(from)?;
        let owner = own!(self.krb5_cc_get_principal(from.0), krb5_free_principal);
        let to = self.cache(to)?;
        self.check(call!(self.krb5_cc_initialize(to.0, owner.0)))?;
        self.check(call!(self.krb5_cc_copy_creds(from.0, to.0)))
    }

    /// Adds a ticket for `service` to the cache, unless that has a valid one.
    pub fn get_ticket(&self, client: &str, service: &str, cache: &str) -> Result<(), Error> {
        let (client, service) = (self.principal(client)?, self.principal(service)?);
        let (cache, mut wanted) = (self.cache(cache)?, Creds::between(client.0, service.0));
        own!(
            self.krb5_get_credentials(0, cache.0, &mut wanted),
            krb5_free_creds
        );
        Ok(())
    }

    /// The library takes its time from the KDC once it has met one, which hides a wrong clock.
    pub fn check_clock(&self) -> Result<(), Error> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let now = u32::try_from(now.as_secs()).unwrap_or(u32::MAX);
        self.check(call!(self.krb5_check_clockskew(now)))
    }

    fn keytab(&self, path: &Path) -> Result<Owned<impl Fn(Handle)>, Error> {
        let name = text([b"FILE:", path.as_os_str().as_bytes()].concat())?;
        Ok(own!(self.krb5_kt_resolve(name.as_ptr()), krb5_kt_close))
    }

    fn cache(&self, name: &str) -> Result<Owned<impl Fn(Handle)>, Error> {
        let name = text(name)?;
        Ok(own!(self.krb5_cc_resolve(name.as_ptr()), krb5_cc_close))
    }

    fn principal(&self, name: &str) -> Result<Owned<impl Fn(Handle)>, Error> {
        let name = text(name)?;
        Ok(own!(
            self.krb5_parse_name(name.as_ptr()),
            krb5_free_principal
        ))
    }

    fn name_of(&self, principal: Handle) -> Result<String, Error> {
        let name = own!(self.krb5_unparse_name(principal), krb5_free_unparsed_name);
        Ok(copied(name.0.cast()))
    }

    /// It also works with no context.
    fn check(&self, code: Code) -> Result<(), Error> {
        if code == 0 {
            return Ok(());
        }
        let message = call!(self.krb5_get_error_message(code));
        let text = copied(message);
        call!(self.krb5_free_error_message(message));
        Err(Error { code, text })
    }
}

impl Drop for Krb5 {
    fn drop(&mut self) {
        if !self.context.is_null() {
            call!(self.krb5_free_context());
        }
    }
}

fn copied(text: Text) -> String {
    // SAFETY: each caller has it from the library, as a C string or null.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    text.unwrap_or_default().to_string_lossy().into()
}
