PREFIX ?= /usr
DESTDIR ?=
CARGO ?= cargo

# Debian's multiarch folder, or lib64 where the compiler knows of none.
MULTIARCH := $(shell $(CC) -print-multiarch 2>/dev/null)
LIBDIR ?= $(PREFIX)/$(if $(MULTIARCH),lib/$(MULTIARCH),lib64)
BINDIR ?= $(PREFIX)/bin
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man

TARGET := $(or $(CARGO_TARGET_DIR),target)
# With `debug`, the builder of the tests is also the one to pack and install, which saves a build.
export BUILDER_PROFILE ?= release
BUILDER := $(TARGET)/$(BUILDER_PROFILE)/sup-builder
MODULE := $(TARGET)/module/libnss_sup.so
FIRST := $(TARGET)/module/libnss_sup_first.so
SOURCES := Cargo.toml Cargo.lock $(shell find sup-cache nss_sup sup-builder $(wildcard crates) \
    -name '*.rs' -o -name Cargo.toml)
DEBS := $(TARGET)/deb
RPMS := $(TARGET)/rpm
# Where `make dist` finds conda-forge's compilers.
TOOLCHAIN ?= $(TARGET)/toolchain
PACKAGED := Makefile CONTRIBUTING.md README.md nss_sup/libnss_sup.8 sup-builder/nsscache.1 \
    scripts/stage-packages scripts/stage-policy $(shell find debian docs examples include packaging 2>/dev/null)

.PHONY: all module debug deb rpm dist demo test test-all test-platforms soak bench fuzz lint header reference install install-nsscache uninstall clean

all: $(BUILDER) module

# Real targets, so that `sudo make install` after `make` needs no cargo on root's PATH.
$(TARGET)/release/sup-builder: $(SOURCES)
	$(CARGO) build --locked --release -p sup-builder
	@touch $@

$(TARGET)/debug/sup-builder: $(SOURCES)
	@$(MAKE) --no-print-directory debug
	@touch $@

$(MODULE): $(SOURCES)
	$(CARGO) build --locked --profile module -p nss_sup
	@touch $@

# For the service sup_first: an empty library, through which glibc finds the module's own symbols.
# A link would not do, since ldconfig lists a file only under its SONAME.
%/libnss_sup_first.so: %/libnss_sup.so
	$(CC) -shared -nostartfiles -s -o '$@' -Wl,-soname,libnss_sup_first.so.2 \
	    -Wl,--build-id,-z,noexecstack,-z,noseparate-code,-z,relro,-z,now,--no-as-needed '$<'

module: $(MODULE) $(FIRST)

# The builder that the demo and the tests run. Asking for an example too gives every dependency the
# features that it has in `cargo test`, so none is compiled twice.
debug:
	$(CARGO) build --locked --workspace --bin sup-builder --example header

deb: $(DEBS)/built

$(DEBS)/built: $(BUILDER) $(FIRST) $(PACKAGED) scripts/build-debs
	@rm -f $@
	scripts/build-debs $(DEBS)
	@touch $@

# A missing tool is named before anything is compiled.
rpm:
	@CARGO='$(CARGO)' scripts/package-tools rpm
	@$(MAKE) --no-print-directory $(RPMS)/built

$(RPMS)/built: $(BUILDER) $(FIRST) $(PACKAGED) scripts/build-rpms
	@rm -f $@
	scripts/build-rpms $(RPMS)
	@touch $@

dist:
	@scripts/build-dist '$(TARGET)' '$(TOOLCHAIN)'

demo: module debug
	@scripts/demo $(TARGET)/debug/sup-builder $(MODULE) $(TARGET)/demo

test:
	@CARGO='$(CARGO)' scripts/test

# After `make test`, `make test-all ONLY=rest` runs just what that left out.
test-all:
	@CARGO='$(CARGO)' scripts/test --$(or $(ONLY),all)

# `make test-platforms ONLY='sid dist'` runs two parts.
test-platforms:
	@CARGO='$(CARGO)' TOOLCHAIN='$(TOOLCHAIN)' scripts/test-platforms $(ONLY)

# SUP_MADE tells the harness which of these targets are up to date.
soak: module
	SUP_MADE=module SUP_REPLACEMENTS=10000 $(CARGO) test --locked --workspace \
	    --features sup-tests/servers --test module soak:: -- --nocapture

# `make bench SUITES=lookups` runs one suite.
bench: all
	SUP_MADE='all module' $(CARGO) run --locked --release -p sup-bench -- $(SUITES)

# `make fuzz TARGETS='dn cache' SECONDS=60` runs two targets for a minute each.
SECONDS = 600
fuzz:
	@CARGO='$(CARGO)' scripts/fuzz $(SECONDS) $(TARGETS)

PYTHON_SCRIPTS := scripts/check-structure
lint: $(MODULE)
	CARGO='$(CARGO)' scripts/check-structure
	$(CARGO) fmt --check
	$(CARGO) fmt --check --manifest-path fuzz/Cargo.toml
	$(CARGO) clippy --locked --all-targets --all-features -- -D warnings
	$(CARGO) clippy --locked --profile module -p nss_sup -- -D warnings
	$(CARGO) clippy --locked --manifest-path fuzz/Cargo.toml --target-dir $(TARGET) \
	    --no-default-features -- -D warnings
	shellcheck .ci/run $(filter-out $(PYTHON_SCRIPTS),$(wildcard scripts/*)) deploy/scripts/* \
	    debian/*.postinst debian/*.postrm debian/*.prerm packaging/load-policy debian/man/make-page
	black --quiet --check --diff --line-length 100 $(PYTHON_SCRIPTS)
	mypy --strict --cache-dir $(TARGET)/mypy $(PYTHON_SCRIPTS)
	$(CARGO) run --locked -q --example header | diff -u include/nss_sup.h - \
	    || { echo 'include/nss_sup.h has drifted: run `make header`' >&2; exit 1; }
	scripts/check-module $(MODULE)

header:
	$(CARGO) run --locked -q --example header > include/nss_sup.h.new
	mv include/nss_sup.h.new include/nss_sup.h

# docs/reference/configuration.md. Without the variable, the same test fails if the page has drifted.
reference:
	SUP_WRITE_REFERENCE=1 $(CARGO) test --locked -p sup-builder --lib reference::

# Each file is renamed into place, so that no process ever loads half of one.
put = install -D -m $(1) '$(2)' '$(DESTDIR)$(3).new' && mv -f '$(DESTDIR)$(3).new' '$(DESTDIR)$(3)'
refresh_loader = if [ -z '$(DESTDIR)' ] && [ "$$(id -u)" = 0 ]; then /sbin/ldconfig; fi
# SELinux and AppArmor take their rules from fixed places, which only an install for this host may touch.
is_for_this_host = [ -z '$(DESTDIR)' ] && [ "$$(id -u)" = 0 ] && [ -n '$(filter /usr /usr/local,$(PREFIX))' ]
RULES := $(if $(wildcard /etc/selinux/config),selinux) $(if $(wildcard /etc/apparmor.d),apparmor)
LOAD_POLICY := /usr/share/sup/load-policy

install: all
	$(call put,755,$(BUILDER),$(BINDIR)/sup-builder)
	$(call put,644,$(MODULE),$(LIBDIR)/libnss_sup.so.2)
	$(call put,644,$(FIRST),$(LIBDIR)/libnss_sup_first.so.2)
	$(call put,644,include/nss_sup.h,$(INCLUDEDIR)/nss_sup.h)
	$(call put,644,nss_sup/libnss_sup.8,$(MANDIR)/man8/libnss_sup.8)
	@$(refresh_loader)
	@if $(is_for_this_host); then scripts/stage-policy / $(RULES) && $(LOAD_POLICY) install; fi

NSSCACHE := $(DESTDIR)$(BINDIR)/nsscache
nsscache_is_ours = [ "$$(readlink '$(NSSCACHE)')" = sup-builder ]

# It never takes the name from another program.
install-nsscache: install
	@$(nsscache_is_ours) || ln -sT sup-builder '$(NSSCACHE)' \
	    || { echo 'Remove the nsscache that is installed there, or choose another PREFIX.' >&2; exit 1; }
	$(call put,644,sup-builder/nsscache.1,$(MANDIR)/man1/nsscache.1)

# The configuration and the cache stay.
uninstall:
	@if $(is_for_this_host) && [ -e $(LOAD_POLICY) ]; then $(LOAD_POLICY) remove; \
	    rm -rf $(dir $(LOAD_POLICY)) /usr/share/selinux/packages/sup.pp /etc/apparmor.d/abstractions/*.d/sup; fi
	if $(nsscache_is_ours); then rm -f '$(NSSCACHE)' '$(DESTDIR)$(MANDIR)/man1/nsscache.1'; fi
	rm -f '$(DESTDIR)$(BINDIR)/sup-builder' '$(DESTDIR)$(LIBDIR)/libnss_sup.so.2' \
	    '$(DESTDIR)$(LIBDIR)/libnss_sup_first.so.2' '$(DESTDIR)$(INCLUDEDIR)/nss_sup.h' \
	    '$(DESTDIR)$(MANDIR)/man8/libnss_sup.8'
	@$(refresh_loader)

clean:
	$(CARGO) clean
