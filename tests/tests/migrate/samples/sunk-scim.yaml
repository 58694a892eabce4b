sssdContainer:
  enabled: false
directoryService:
nsscache:
  enabled: true
  existingSecret: scim-auth-token
  sudoGroups:
    - slurm-admins
  nsscacheConfig:
    default:
      source: scim
      scim_base_url: https://scim.example.org/scim/<org>
      scim_users_parameters: filter=active eq "true"&groups=slurm-users,slurm-admins
      scim_groups_parameters: excludeInactiveUsers=true&includeVirtualUserGroups=slurm-users,slurm-admins
