//! The Debian packages, as `make deb` builds them and as dpkg installs them on a throw-away host.

mod contents;
