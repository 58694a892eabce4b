# `make rpm` and `make dist` pack with this what they have built. scripts/stage-packages says what
# each package holds.
#
# One package serves EL8 and EL9, whose macros for systemd and SELinux expand to different programs.
# So the scripts use none.

%global debug_package %{nil}
%global _build_id_links none
# The programs are stripped already, perhaps for another processor.
%global __os_install_post %{nil}
# What rpm 4.14 can read, also in FIPS mode.
%global _rpmformat 4
%global _binary_payload w2.xzdio
%global _binary_filedigest_algorithm 8

%global services sup-builder-watch.service sup-builder-serve.service

Name:           sup
Version:        0.2.0
Release:        1%{?dist}
Summary:        Users and groups for every node of a cluster
License:        MIT OR Apache-2.0
Group:          System Environment/Base
URL:            https://sup.example.org

%description
SUP makes an organization's people exist on every node of a cluster.

# Here a name that begins with lib is for a library that programs link with.
%package -n nss-sup
Summary:        NSS module that answers from SUP's cache of users and groups
Provides:       libnss-sup = %{version}-%{release}

%description -n nss-sup
SUP makes an organization's people exist on every node of a cluster. This
module answers the C library's lookups of users and groups from one indexed
file, with no daemon and no network.

The package also holds the module's C header and its SELinux policy. It changes
nothing about logins.

%package -n sup-builder
Summary:        Fetches users, groups and SSH keys into SUP's cache
Requires:       nss-sup%{?_isa} >= %{version}-%{release}
Recommends:     ca-certificates
Recommends:     krb5-libs
OrderWithRequires(post): systemd

%description -n sup-builder
SUP makes an organization's people exist on every node of a cluster. This
command reads them from LDAP, Active Directory, SCIM or text maps, and writes
the cache that nss-sup answers from. A timer runs it every minute once
/etc/sup/sup.toml exists.

Installing it changes nothing about logins: "sup-builder setup" does that, and
removing the package undoes it.

%package -n sup-nsscache
Summary:        Runs SUP under the name nsscache
BuildArch:      noarch
Requires:       sup-builder >= %{version}-%{release}
Conflicts:      nsscache

%description -n sup-nsscache
This package makes /usr/bin/nsscache run sup-builder, which then reads
/etc/nsscache.conf and takes the commands of nsscache. It cannot be installed
beside nsscache itself.

%prep

%build

%install
: "${CHECKOUT:?Run make rpm at the top of the checkout}"
"$CHECKOUT/scripts/stage-packages" rpm staged %{_libdir}
mv staged/libnss-sup staged/nss-sup
mkdir -p %{buildroot}
for package in nss-sup sup-builder sup-nsscache; do
    tree=staged/$package
    install -D -m 644 -t $tree%{_datadir}/licenses/$package "$CHECKOUT"/LICENSE-*
    find $tree%{_mandir} -type f -exec gzip -9n {} +
    # A package owns its own folders, and those of programs that may not be installed.
    find $tree -mindepth 1 ! -type d -printf '/%%P\n' -o -printf '%%%%dir /%%P\n' |
        awk '!/^%%dir/ || /sup|\/(bash-completion|fish|zsh)/' |
        sed 's|^%{_datadir}/licenses/|%%license &|' >$package.files
    cp -a $tree/. %{buildroot}
done

%check

%post -n nss-sup -p /sbin/ldconfig

%postun -n nss-sup -p /sbin/ldconfig

%posttrans -n nss-sup
# Only now is a policy that came in the same transaction sure to be there.
%{_datadir}/sup/load-policy install || :

%preun -n nss-sup
# An upgrade runs this too, with 1.
if [ "$1" -eq 0 ]; then
    %{_datadir}/sup/load-policy remove || :
fi

%post -n sup-builder
if [ "$1" -eq 1 ] && command -v systemctl >/dev/null; then
    systemctl --no-reload --quiet preset sup-builder.timer || :
fi

%posttrans -n sup-builder
# This comes after the module's, so no sync starts before the policy is loaded. One that is under
# way goes on.
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
    systemctl --no-block try-restart %{services} || :
    if systemctl --quiet is-enabled sup-builder.timer; then
        systemctl restart sup-builder.timer || :
    fi
fi

%preun -n sup-builder
[ "$1" -eq 0 ] || exit 0
# First, so that no sync redoes what teardown undoes.
if [ -d /run/systemd/system ]; then
    systemctl stop sup-builder.timer sup-builder-boot.service || :
    systemctl stop %{services} sup-builder.service || :
fi
if command -v systemctl >/dev/null; then
    systemctl --no-reload --quiet disable sup-builder.timer sup-builder-boot.target %{services} || :
fi
# A failure must not make the package impossible to remove.
if ! env -u SUP_DIR %{_bindir}/sup-builder teardown; then
    echo 'sup-builder: teardown failed. Look for what is left of SUP in /etc/nsswitch.conf,' \
        '/etc/authselect, /etc/pam.d and /etc/ssh.' >&2
fi

%postun -n sup-builder
[ "$1" -eq 0 ] || exit 0
# Nothing could revoke these grants any more. A file that SUP did not write is the admin's.
for rule in /etc/sudoers.d/sup /etc/sudoers.d/50-sup-rules; do
    if grep -qs '^# Each sync rewrites this file from the cache in ' $rule; then
        unlink $rule && echo "sup-builder: removed $rule, which teardown left behind." >&2
    fi
done
if [ -d /var/lib/sup ]; then
    echo 'sup-builder: keeping /var/lib/sup, with the ledger of ids and any password hashes.'
fi
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
fi

%files -n nss-sup -f nss-sup.files

%files -n sup-builder -f sup-builder.files

%files -n sup-nsscache -f sup-nsscache.files

%changelog
* Thu Dec 31 2026 SUP maintainers <maintainers@sup.example.org> - 0.2.0-1
- Package the NSS module and the builder.
