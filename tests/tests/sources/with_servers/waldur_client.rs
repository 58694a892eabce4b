//! Holds the stand-in, and the requests that SUP makes of it, against Waldur's own client.

use std::process::Command;

use sup_tests::waldur::{OFFERINGS, PROVIDER, TOKEN, Waldur, account};
use sup_tests::{Run, Site, artifacts};

const SCRIPT: &str = "
import sys
from uuid import UUID
from waldur_api_client import AuthenticatedClient
from waldur_api_client.api.marketplace_offering_users import marketplace_offering_users_list as users
from waldur_api_client.api.marketplace_provider_offerings import marketplace_provider_offerings_glauth_tree_retrieve as tree
from waldur_api_client.api.marketplace_service_provider_project_groups import marketplace_service_provider_project_groups_list as groups
from waldur_api_client.api.marketplace_service_providers import marketplace_service_providers_keys_list as keys
from waldur_api_client.api.marketplace_provider_resources import marketplace_provider_resources_list as resources
from waldur_api_client.api.users import users_list as people
from waldur_api_client.models import OfferingUserFieldEnum, ResourceFieldEnum, ResourceState

url, token, offering, provider, fields, resource_fields, states = sys.argv[1:]
client = AuthenticatedClient(base_url=url, token=token, httpx_args={'trust_env': False})
fields = [OfferingUserFieldEnum(field) for field in fields.split()]
print([it.uidnumber for it in users.sync_all(client=client, offering_uuid=[offering], field=fields)])
print([it.gid for it in groups.sync_all(client=client, provider_offering_uuid=UUID(offering))])
print(len(keys.sync_all(provider, client=client)), len(tree.sync(offering, client=client).users))
fields, states = map(ResourceFieldEnum, resource_fields.split()), map(ResourceState, states.split())
print([it.restrict_member_access for it in resources.sync_all(client=client, offering_uuid=[offering], field=[*fields], state=[*states])])
print([it.is_active for it in people.sync_all(client=client, is_active=True)])
";

#[test]
fn waldurs_client_parses_every_reply_and_knows_every_field_that_sup_asks_for() {
    let waldur = Waldur::start(
        [9001, 9002, 9003].map(|it| account(it, 0, "OK")).into(),
        |_| None,
    );
    let (site, url) = (Site::new(), waldur.server.url());
    site.write("token", TOKEN).write(
        "sup.toml",
        format!(
            "[source]\ntype = 'waldur'\nurl = '{url}'\ntoken_file = 'token'\nofferings = '{}'",
            OFFERINGS[0]
        ),
    );
    site.sync()
        .succeeds()
        .says(&format!("{} users", waldur.accounts.lock().unwrap().len()));
    let requests = waldur.server.take_requests();
    let asked = |path: &str, parameter: &str| {
        let request = requests.iter().find(|it| it.path.contains(path)).unwrap();
        let terms = request.query.split('&');
        Vec::from_iter(terms.filter_map(|it| it.strip_prefix(parameter))).join(" ")
    };

    let mut python = Command::new(artifacts::target_dir("python-peers").join("bin/python"));
    python
        .args(["-c", SCRIPT, &url, TOKEN, OFFERINGS[0], PROVIDER])
        .arg(asked("offering-users", "field="))
        .args(["field=", "state="].map(|it| asked("provider-resources", it)));
    python.run().succeeds().prints(
        "[9001, 9002, 9003]\n[20001, 20002, None]\n3 3\n[False, False]\n[True, True, True]\n",
    );
}
