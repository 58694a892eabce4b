//! Every option of SSSD 2.8, with those of later and earlier releases, and what becomes of it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::differences::{
    CERTIFICATES, DOMAINS, Difference, EMPTY_FIELDS, LOOKUPS, MEMBERS, NESTING, OTHER_SERVICES,
    OVERRIDES, PASSWORDS, SEARCHES, SSH_KEYS, SUDO,
};
use Fate::{Carried, Idle, Reported};
use Section::{Domain, Nss, Sssd};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Domain,
    Nss,
    Sssd,
    Other,
}

impl Section {
    pub fn title(self) -> &'static str {
        match self {
            Self::Domain => "[domain/NAME]",
            Self::Nss => "[nss]",
            Self::Sssd => "[sssd]",
            Self::Other => "another section",
        }
    }
}

pub enum Fate {
    /// A part of the translation reads it, in the sections in which SSSD does.
    Carried(&'static [Section]),
    /// It changes no account and keeps nobody out.
    Idle,
    /// It gets this remark, unless it has one of these values, with which SUP agrees.
    Reported(Difference, &'static str, &'static [&'static str]),
}

pub const OTHER_SUDO_RULES: &str = "changes which sudo rules count, or how. SUP reads every sudoRole \
    as sudo itself does, so [node] sudo_rules stays off until you have checked the rules";
pub const NO_OTHER_MAPS: &str = "is for a map that SUP does not serve";

pub fn fate(name: &str) -> Option<&'static Fate> {
    static BY_NAME: LazyLock<BTreeMap<&str, &Fate>> = LazyLock::new(|| rows().collect());
    BY_NAME.get(name).copied()
}

pub fn rows() -> impl Iterator<Item = (&'static str, &'static Fate)> {
    (TABLE.iter()).flat_map(|(fate, names)| names.split_whitespace().map(move |name| (name, fate)))
}

#[rustfmt::skip]
static TABLE: &[(Fate, &str)] = &[
    (Carried(&[Sssd]), "
        default_domain_suffix domain_resolution_order domains override_space services"),
    (Carried(&[Domain, Sssd]), "
        full_name_format"),
    // Finding servers, and the Kerberos bind.
    (Carried(&[Domain]), "
        ad_site dns_discovery_domain krb5_backup_server krb5_keytab krb5_server
        ldap_dns_service_name ldap_krb5_init_creds ldap_krb5_keytab ldap_sasl_authid
        ldap_sasl_canonicalize ldap_sasl_realm"),
    (Carried(&[Domain]), "
        ipa_automount_location ldap_autofs_entry_key ldap_autofs_entry_object_class
        ldap_autofs_entry_value ldap_autofs_map_master_name ldap_autofs_map_name
        ldap_autofs_map_object_class ldap_autofs_search_base"),
    (Carried(&[Nss]), "
        allowed_shells shell_fallback vetoed_shells"),
    (Carried(&[Domain, Nss]), "
        default_shell fallback_homedir filter_groups filter_users homedir_substring override_homedir
        override_shell"),
    (Carried(&[Domain]), "
        access_provider ad_access_filter ad_backup_server ad_domain ad_gpo_access_control ad_server
        auth_provider auto_private_groups autofs_provider case_sensitive domain_type enabled
        id_provider ignore_group_members ipa_backup_server ipa_domain ipa_server krb5_realm
        ldap_access_filter ldap_access_order ldap_account_expire_policy ldap_backup_uri
        ldap_default_authtok ldap_default_authtok_type ldap_default_bind_dn ldap_disable_paging
        ldap_enumeration_search_timeout ldap_network_timeout ldap_opt_timeout ldap_search_timeout
        ldap_group_gid_number ldap_group_member ldap_group_name ldap_group_nesting_level
        ldap_group_object_class ldap_group_object_class_alt ldap_group_objectsid
        ldap_group_search_base ldap_group_search_filter ldap_id_mapping ldap_id_use_start_tls
        ldap_idmap_autorid_compat ldap_idmap_default_domain_sid ldap_idmap_range_max
        ldap_idmap_range_min ldap_idmap_range_size ldap_netgroup_member ldap_netgroup_name
        ldap_netgroup_object_class ldap_netgroup_search_base ldap_netgroup_triple
        ldap_ns_account_lock ldap_page_size ldap_pwd_policy ldap_sasl_mech ldap_schema
        ldap_search_base ldap_tls_cacert ldap_tls_cacertdir ldap_tls_cert ldap_tls_key
        ldap_tls_reqcert ldap_uri ldap_use_tokengroups ldap_user_ad_account_expires
        ldap_user_ad_user_account_control ldap_user_authorized_host ldap_user_authorized_service
        ldap_user_email ldap_user_fullname ldap_user_gecos ldap_user_gid_number
        ldap_user_home_directory ldap_user_name ldap_user_nds_login_allowed_time_map
        ldap_user_nds_login_disabled ldap_user_nds_login_expiration_time ldap_user_object_class
        ldap_user_objectsid ldap_user_primary_group ldap_user_search_base ldap_user_search_filter
        ldap_user_shadow_expire ldap_user_shell ldap_user_ssh_public_key ldap_user_uid_number max_id
        min_id override_gid simple_allow_groups simple_allow_users simple_deny_groups
        simple_deny_users subdomains_provider sudo_provider use_fully_qualified_names"),
    (Carried(&[Domain]), "
        ldap_sudo_search_base ldap_sudorule_object_class"),
    (Idle, "
        ldap_sudo_full_refresh_interval ldap_sudo_include_regexp ldap_sudo_random_offset
        ldap_sudo_smart_refresh_interval ldap_sudo_use_host_filter ldap_sudorule_entry_usn
        ldap_sudorule_name sudo_threshold sudo_timed"),
    (Reported(SUDO, OTHER_SUDO_RULES, &["false"]), "sudo_inverse_order"),
    (Reported(SUDO, OTHER_SUDO_RULES, &["true"]), "ldap_sudo_include_netgroups"),
    (Reported(SUDO, OTHER_SUDO_RULES, &["sudocommand"]), "ldap_sudorule_command"),
    (Reported(SUDO, OTHER_SUDO_RULES, &["sudohost"]), "ldap_sudorule_host"),
    (Reported(SUDO, OTHER_SUDO_RULES, &["sudonotafter"]), "ldap_sudorule_notafter"),
    (Reported(SUDO, OTHER_SUDO_RULES, &["sudonotbefore"]), "ldap_sudorule_notbefore"),
    (Reported(SUDO, OTHER_SUDO_RULES, &["objectclass"]), "ldap_sudorule_object_class_attr"),
    (Reported(SUDO, OTHER_SUDO_RULES, &["sudooption"]), "ldap_sudorule_option"),
    (Reported(SUDO, OTHER_SUDO_RULES, &["sudoorder"]), "ldap_sudorule_order"),
    (Reported(SUDO, OTHER_SUDO_RULES, &["sudorunas"]), "ldap_sudorule_runas"),
    (Reported(SUDO, OTHER_SUDO_RULES, &["sudorunasgroup"]), "ldap_sudorule_runasgroup"),
    (Reported(SUDO, OTHER_SUDO_RULES, &["sudorunasuser"]), "ldap_sudorule_runasuser"),
    (Reported(SUDO, OTHER_SUDO_RULES, &["sudouser"]), "ldap_sudorule_user"),
    (Reported(SUDO, OTHER_SUDO_RULES, &[]), "
        ipa_sudocmd_memberof ipa_sudocmd_object_class ipa_sudocmd_sudocmd ipa_sudocmd_uuid
        ipa_sudocmdgroup_entry_usn ipa_sudocmdgroup_member ipa_sudocmdgroup_name
        ipa_sudocmdgroup_object_class ipa_sudocmdgroup_uuid ipa_sudorule_allowcmd
        ipa_sudorule_cmdcategory ipa_sudorule_denycmd ipa_sudorule_enabled_flag
        ipa_sudorule_entry_usn ipa_sudorule_externaluser ipa_sudorule_host ipa_sudorule_hostcategory
        ipa_sudorule_name ipa_sudorule_notafter ipa_sudorule_notbefore ipa_sudorule_object_class
        ipa_sudorule_option ipa_sudorule_runasextgroup ipa_sudorule_runasextuser
        ipa_sudorule_runasextusergroup ipa_sudorule_runasgroup ipa_sudorule_runasgroupcategory
        ipa_sudorule_runasuser ipa_sudorule_runasusercategory ipa_sudorule_sudoorder
        ipa_sudorule_user ipa_sudorule_usercategory ipa_sudorule_uuid
        ldap_sudo_hostnames ldap_sudo_ip"),
    (Reported(OTHER_SERVICES, NO_OTHER_MAPS, &["none"]), "
        ldap_iphost_entry_usn ldap_iphost_name ldap_iphost_number
        ldap_iphost_object_class ldap_iphost_search_base ldap_ipnetwork_entry_usn
        ldap_ipnetwork_name ldap_ipnetwork_number ldap_ipnetwork_object_class
        ldap_ipnetwork_search_base ldap_service_entry_usn ldap_service_name
        ldap_service_object_class ldap_service_port ldap_service_proto ldap_service_search_base
        resolver_provider"),
    (Carried(&[Domain]), "
        ipa_owner ipa_subgid_count ipa_subgid_number ipa_subid_ranges_search_base ipa_subuid_count
        ipa_subuid_number ipa_subuid_object_class ldap_subgid_count ldap_subgid_number
        ldap_subid_range_owner ldap_subid_ranges_search_base ldap_subuid_count ldap_subuid_number
        ldap_subuid_object_class"),
    (Reported(OTHER_SERVICES,
        "is for hosts' SSH keys, SELinux or desktop profiles, which SUP does not serve",
        &["none"]), "
        hostid_provider ipa_deskprofile_refresh ipa_deskprofile_request_interval
        ipa_deskprofile_search_base ipa_host_fqdn ipa_host_member_of ipa_host_name
        ipa_host_object_class ipa_host_serverhostname ipa_host_ssh_public_key
        ipa_host_uuid ipa_selinux_refresh ipa_selinux_search_base ipa_selinux_usermap_enabled
        ipa_selinux_usermap_host_category ipa_selinux_usermap_member_host
        ipa_selinux_usermap_member_user ipa_selinux_usermap_name ipa_selinux_usermap_object_class
        ipa_selinux_usermap_see_also ipa_selinux_usermap_selinux_user
        ipa_selinux_usermap_user_category ipa_selinux_usermap_uuid ldap_host_fqdn
        ldap_host_member_of ldap_host_name ldap_host_object_class ldap_host_search_base
        ldap_host_serverhostname ldap_host_ssh_public_key ldap_host_uuid selinux_provider
        session_provider"),
    (Reported(OTHER_SERVICES,
        "is for FreeIPA's own netgroups. SUP reads their copies under cn=compat",
        &[]), "
        ipa_netgroup_domain ipa_netgroup_member ipa_netgroup_member_ext_host
        ipa_netgroup_member_host ipa_netgroup_member_of ipa_netgroup_member_user ipa_netgroup_name
        ipa_netgroup_object_class ipa_netgroup_uuid"),
    (Reported(OTHER_SERVICES,
        "records sessions by replacing the shell, which SUP does not do",
        &["none"]), "
        scope"),
    (Reported(OTHER_SERVICES,
        "keeps the host's DNS record up to date, which SUP does not do",
        &["false"]), "
        dyndns_update ipa_dyndns_update"),
    (Reported(OVERRIDES,
        "is for ID views, which SUP does not read",
        &[]), "
        ipa_anchor_uuid ipa_group_override_object_class ipa_override_object_class
        ipa_user_override_object_class ipa_view_class ipa_view_name ipa_views_search_base"),
    (Reported(DOMAINS,
        "is for trusted domains, which SUP does not read",
        &["false", "none"]), "
        ad_allow_remote_domain_local_groups ipa_master_domain_search_base ipa_ranges_search_base
        ipa_server_mode ipa_subdomains_search_base ldap_fsp_name ldap_fsp_object_class
        ldap_fsp_objectsid ldap_group_external_member subdomain_enumerate subdomain_homedir
        subdomain_inherit"),
    (Reported(DOMAINS,
        "only keeps a range of ids apart from other domains', and hid nobody. To limit ids, set [accounts] min_id and max_id",
        &["0"]), "
        ldap_max_id ldap_min_id"),
    (Reported(CERTIFICATES,
        "chooses ciphers. SUP has its own, for TLS 1.2 and 1.3",
        &[]), "
        ldap_tls_cipher_suite"),
    (Reported(SEARCHES,
        "follows referrals or aliases, which SUP does not do",
        &["false", "never"]), "
        ldap_deref ldap_referrals"),
    (Reported(SEARCHES,
        "is ignored by SSSD, so SUP too searches the whole subtree. A base takes a scope as DN?SCOPE?",
        &["sub", "subtree"]), "
        ldap_group_search_scope ldap_user_search_scope"),
    (Reported(LOOKUPS,
        "takes typed names apart. SUP looks a name up as it stands",
        &[]), "
        re_expression"),
    (Reported(EMPTY_FIELDS,
        "sets the password field, which is always x under SUP",
        &["x"]), "
        pwfield"),
    (Reported(MEMBERS,
        "lets a group list local users. SUP lists only the source's",
        &["false"]), "
        ldap_rfc2307_fallback_to_local_users"),
    (Reported(MEMBERS,
        "keeps filtered users in groups. SUP lists only users who exist",
        &["true"]), "
        filter_users_in_groups"),
    (Reported(MEMBERS,
        "hides the members of large groups. SUP reads them all",
        &["false"]), "
        ldap_disable_range_retrieval"),
    (Reported(MEMBERS,
        "names another attribute for a user's groups. SUP reads members from the groups",
        &["memberOf"]), "
        ldap_user_member_of"),
    (Reported(MEMBERS,
        "names another attribute for a group's type. SUP reads groupType",
        &["groupType"]), "
        ldap_group_type"),
    (Reported(NESTING,
        "let SSSD 1 follow nested groups to any depth. SSSD 2 ignores it, and so does SUP",
        &["false"]), "
        ldap_groups_use_matching_rule_in_chain ldap_initgroups_use_matching_rule_in_chain"),
    (Reported(PASSWORDS,
        "names another attribute for a password's age, which SUP does not read",
        &["shadowLastChange", "shadowMax", "shadowInactive", "krbLastPwdChange"]), "
        ldap_user_krb_last_pwd_change ldap_user_shadow_inactive ldap_user_shadow_last_change
        ldap_user_shadow_max"),
    (Reported(SSH_KEYS,
        "makes SSH keys of certificates, which SUP does not do",
        &["false"]), "
        ssh_use_certificate_keys ssh_use_certificate_matching_rules"),
    // FreeIPA's host access rules.
    (Carried(&[Domain]), "
        ipa_access_order ipa_hbac_search_base ipa_hbac_support_srchost ipa_host_search_base
        ipa_hostname"),
    // Details of a rule or service that gets one remark as a whole.
    (Idle, "
        ad_gpo_cache_timeout ad_gpo_default_right ad_gpo_ignore_unreadable ad_gpo_implicit_deny
        ad_gpo_map_batch ad_gpo_map_deny ad_gpo_map_interactive ad_gpo_map_network ad_gpo_map_permit
        ad_gpo_map_remote_interactive ad_gpo_map_service exclude_groups exclude_users groups
        ipa_hbac_refresh ipa_hbac_selinux
        ipa_hbac_treat_deny_as ipa_hostgroup_member ipa_hostgroup_memberof
        ipa_hostgroup_name ipa_hostgroup_objectclass ipa_hostgroup_uuid ldap_pwdlockout_dn
        ldap_user_authorized_rhost users"),
    // Passwords, smart cards and Kerberos.
    (Idle, "
        ad_machine_account_password_renewal_opts ad_maximum_machine_account_password_age
        ad_update_samba_machine_account_password ca_db cache_credentials
        cache_credentials_minimal_first_factor_length cached_auth_timeout ccache_storage
        certificate_verification chpass_provider first_prompt implicit_pac_responder interactive
        interactive_prompt krb5_auth_timeout krb5_backup_kpasswd
        krb5_canonicalize krb5_ccachedir krb5_ccname_template krb5_confd_path krb5_fast_principal
        krb5_fast_use_anonymous_pkinit krb5_kdcinfo_lookahead krb5_kdcip krb5_kpasswd
        krb5_lifetime krb5_map_user krb5_rcache_dir krb5_renew_interval krb5_renewable_lifetime
        krb5_store_password_if_offline krb5_use_enterprise_principal krb5_use_fast
        krb5_use_kdcinfo krb5_use_subdomain_realm krb5_validate
        ldap_auth_disable_tls_never_use_in_production ldap_chpass_backup_uri
        ldap_chpass_dns_service_name ldap_chpass_update_last_change ldap_chpass_uri
        ldap_force_upper_case_realm ldap_group_pwd
        ldap_krb5_ticket_lifetime ldap_ppolicy_pwd_change_threshold ldap_pwd_attribute
        ldap_pwmodify_mode ldap_sasl_maxssf ldap_sasl_minssf
        ldap_use_ppolicy ldap_user_auth_type ldap_user_certificate
        ldap_user_krb_password_expiration ldap_user_passkey ldap_user_principal ldap_user_pwd
        ldap_user_shadow_flag ldap_user_shadow_min ldap_user_shadow_warning local_auth_policy
        max_ccache_size max_ccaches max_uid_ccaches offline_credentials_expiration
        offline_failed_login_attempts offline_failed_login_delay p11_child_timeout p11_uri
        p11_wait_for_card_timeout pac_check pac_lifetime pam_account_expired_message
        pam_account_locked_message pam_app_services pam_cert_auth pam_cert_db_path
        pam_cert_verification pam_gssapi_check_upn pam_gssapi_indicators_apply
        pam_gssapi_indicators_map pam_gssapi_services pam_id_timeout pam_initgroups_scheme
        pam_json_services pam_p11_allowed_services pam_passkey_auth pam_public_domains
        pam_pwd_expiration_warning pam_response_filter pam_trusted_users pam_verbosity
        passkey_child_timeout passkey_debug_libfido2 passkey_verification password_prompt
        pwd_expiration_warning second_prompt single_prompt store_legacy_passwords tgt_renewal
        tgt_renewal_inherit touch touch_prompt"),
    // Other providers.
    (Idle, "
        base_directory create_homedir enable_files_domain fallback_to_nss group_files homedir_umask
        idmap_range_max idmap_range_min idmap_range_size idp_auth_scope idp_auto_refresh
        idp_client_id idp_client_secret idp_device_auth_endpoint idp_id_scope idp_request_timeout
        idp_token_endpoint idp_type idp_userinfo_endpoint inherit_from mail_dir passwd_files
        proxy_fast_alias proxy_lib_name proxy_max_children proxy_pam_target proxy_resolver_lib_name
        remove_homedir skel_dir userdel_cmd"),
    // How SSSD asks its servers, and what it keeps track of.
    (Idle, "
        ad_enable_dns_sites ad_enable_gc ad_enabled_domains ad_hostname ad_use_ldaps
        avoid_by_id_lookups dns_resolver_op_timeout dns_resolver_server_timeout dns_resolver_timeout
        dns_resolver_use_search_list dyndns_address dyndns_auth dyndns_auth_ptr dyndns_dot_cacert
        dyndns_dot_cert dyndns_dot_key dyndns_force_tcp dyndns_iface dyndns_refresh_interval
        dyndns_refresh_interval_offset dyndns_server dyndns_ttl dyndns_update_per_family
        dyndns_update_ptr enumerate failover_primary_timeout ipa_dyndns_iface ipa_dyndns_ttl
        ipa_enable_dns_sites ldap_connection_expire_offset
        ldap_connection_expire_timeout ldap_connection_idle_timeout ldap_deref_threshold
        ldap_entry_usn ldap_enumeration_refresh_offset ldap_enumeration_refresh_timeout
        ldap_group_entry_usn ldap_group_modify_timestamp
        ldap_group_uuid ldap_idmap_default_domain ldap_idmap_helper_table_size
        ldap_ignore_unreadable_references ldap_library_debug_level ldap_netgroup_modify_timestamp
        ldap_offline_timeout ldap_purge_cache_offset
        ldap_purge_cache_timeout ldap_read_rootdse ldap_rootdse_last_usn
        ldap_user_entry_usn ldap_user_extra_attrs ldap_user_modify_timestamp ldap_user_uuid
        lookup_family_order wildcard_limit"),
    // The daemon, its cache, and the local programs that may talk to it.
    (Idle, "
        account_cache_expiration allowed_uids autofs_negative_timeout cache_first
        client_idle_timeout command config_file_version core_dumpable debug debug_backtrace_enabled
        debug_level debug_microseconds debug_timestamps debug_to_files description diag_cmd
        disable_netlink entry_cache_autofs_timeout entry_cache_computer_timeout
        entry_cache_group_timeout entry_cache_netgroup_timeout entry_cache_nowait_percentage
        entry_cache_resolver_timeout entry_cache_service_timeout entry_cache_ssh_host_timeout
        entry_cache_sudo_timeout entry_cache_timeout entry_cache_user_timeout entry_negative_timeout
        enum_cache_timeout fd_limit force_timeout get_domains_timeout local_negative_timeout
        memcache_size_group memcache_size_initgroups memcache_size_passwd memcache_size_sid
        memcache_timeout monitor_resolv_conf offline_timeout offline_timeout_max
        offline_timeout_random_offset realmd_tags reconnection_retries refresh_expired_interval
        refresh_expired_interval_offset responder_idle_timeout sbus_timeout socket_path
        ssh_hash_known_hosts ssh_known_hosts_timeout subdomain_refresh_interval
        subdomain_refresh_interval_offset timeout try_inotify user user_attributes"),
];

#[cfg(test)]
mod tests {
    #[test]
    fn no_option_has_two_fates() {
        let mut seen = std::collections::BTreeSet::new();
        for (name, _) in super::rows() {
            assert!(seen.insert(name), "{name}");
        }
    }
}
