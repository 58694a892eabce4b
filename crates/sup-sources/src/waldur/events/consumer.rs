//! SUP's event consumer in Waldur, which owns a queue.
//!
//! Waldur keeps one for each account and set of scopes, apart from those of site agents. So
//! registering again makes no second one, and SUP needs to remember nothing.

use std::collections::BTreeSet;

use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use sup_io::json::{list_field, text_or_empty as text};
use sup_model::uuid::Uuid;
use sup_net::http::{HttpError, Request};

use super::broker::Queue;
use crate::waldur::api::Api;
use crate::waldur::error::WaldurError;
use crate::waldur::requests::Scope;

const TYPES: &[&str] = &[
    "resource",
    "user_role",
    "offering_user",
    "service_provider_account",
    "service_provider_project_group",
];
/// A Waldur refuses a type that it does not know.
const FIRST_TYPES: &[&str] = TYPES.split_at(3).0;

#[derive(Debug, thiserror::Error)]
pub enum ConsumerError {
    #[error(transparent)]
    Waldur(#[from] WaldurError),
    #[error("this Waldur has no event consumers. Upgrade it")]
    NotOffered,
    #[error(transparent)]
    Refused(HttpError),
    #[error(
        "the token's account has an event subscription, as a site agent makes, and Waldur would give \
         its events to SUP instead. Give SUP an account of its own"
    )]
    AgentsAccount,
    #[error(
        "another program of the token's account has the event consumer for these offerings. Give \
         SUP an account of its own"
    )]
    Taken,
}

pub struct Consumer<'a> {
    api: &'a Api<'a>,
    scope: &'a Scope,
    /// The token's owner.
    user: Uuid,
}

fn is_missing(error: &HttpError) -> bool {
    error.status() == Some(StatusCode::NOT_FOUND)
}

fn is_sups(consumer: &Value) -> bool {
    [TYPES, FIRST_TYPES]
        .iter()
        .any(|it| consumer["object_types"] == json!(it))
}

impl<'a> Consumer<'a> {
    pub async fn of_token(api: &'a Api<'a>, scope: &'a Scope) -> Result<Self, ConsumerError> {
        let url = scope.url.below("users/me/").with_parameter("field", "uuid");
        let user = Uuid::parse(&text(&api.get(&url).await?.0, "uuid"));
        let user = user.ok_or(WaldurError::Foreign(url))?;
        Ok(Self { api, scope, user })
    }

    /// Staff would see everybody's. There are none in a list that this Waldur lacks.
    async fn list_own(&self, path: &str) -> Result<Vec<Value>, WaldurError> {
        let url = self.scope.url.below(path);
        match self
            .api
            .list(url.with_parameter("user_uuid", &self.user.0))
            .await
        {
            Err(WaldurError::NotOffered(error)) if is_missing(&error) => Ok(Vec::new()),
            listed => {
                let is_own = |it: &Value| {
                    it["user_uuid"]
                        .as_str()
                        .is_none_or(|it| Uuid::digits(it) == self.user.0)
                };
                Ok(listed?.into_iter().filter(is_own).collect())
            }
        }
    }

    /// What an account's consumer gets, its older kind of subscription no longer does. So if there is
    /// one of those, SUP's consumers go.
    pub async fn give_way_to_agents(&self) -> Result<(), ConsumerError> {
        if self.list_own("event-subscriptions/").await?.is_empty() {
            return Ok(());
        }
        let consumers = self.list_own("event-consumers/").await?;
        for consumer in consumers
            .iter()
            .filter(|it| is_sups(it) && self.is_for_offerings(it))
        {
            let uuid = Uuid::parse(&text(consumer, "uuid"));
            let Some(Uuid(uuid)) = uuid else { continue };
            let url = self.scope.url.below(&format!("event-consumers/{uuid}/"));
            let request = self.api.token.sign(Request::new(Method::DELETE, &url));
            (self.api.client.exchange(&request).await).map_err(WaldurError::Http)?;
        }
        Err(ConsumerError::AgentsAccount)
    }

    /// Whether its scopes are the offerings, with or without the token's owner.
    fn is_for_offerings(&self, consumer: &Value) -> bool {
        let scopes = list_field(consumer, "scopes").iter();
        let scopes = scopes.map(|it| Uuid::digits(&text(it, "uuid")));
        let offerings = self.scope.offerings.iter().map(|it| it.0.clone());
        BTreeSet::from_iter(scopes.filter(|it| *it != self.user.0))
            == BTreeSet::from_iter(offerings)
    }

    pub async fn register(&self) -> Result<Queue, ConsumerError> {
        self.give_way_to_agents().await?;
        let consumers = self.list_own("event-consumers/").await?;
        let is_taken = |scopes: &[Value]| {
            let others = consumers
                .iter()
                .filter(|it| !is_sups(it) && it["delivery"] != "webhook");
            others
                .filter(|it| self.is_for_offerings(it))
                .any(|it| list_field(it, "scopes").len() == scopes.len())
        };
        let offerings = BTreeSet::from_iter(self.scope.offerings.iter().map(|it| &it.0));
        let offerings = Vec::from_iter(
            offerings
                .iter()
                .map(|it| json!({"type": "offering", "uuid": it})),
        );
        // It brings no events. It sets SUP's scopes apart from those that other programs would choose.
        let with_user = [
            &offerings[..],
            &[json!({"type": "user", "uuid": self.user.0})],
        ]
        .concat();

        let mut outcome = Err(ConsumerError::Taken);
        for (types, scopes) in [
            (TYPES, &with_user),
            (FIRST_TYPES, &with_user),
            (FIRST_TYPES, &offerings),
        ] {
            if is_taken(scopes) {
                return Err(ConsumerError::Taken);
            }
            // Waldur removes an ephemeral one that nobody has read for a day, as after a change of offerings.
            outcome = self
                .post(&json!({"object_types": types, "scopes": scopes, "ephemeral": true}))
                .await;
            if !matches!(&outcome, Err(ConsumerError::Refused(it)) if it.status() == Some(StatusCode::BAD_REQUEST))
            {
                break;
            }
        }
        outcome
    }

    async fn post(&self, registration: &Value) -> Result<Queue, ConsumerError> {
        let url = self.scope.url.below("event-consumers/register/");
        let body = registration.to_string();
        let request = Request::new(Method::POST, &url).accept("application/json");
        let request = self
            .api
            .token
            .sign(request.body("application/json", body.as_bytes()));
        match self.api.client.exchange(&request).await {
            Ok(reply) => Ok(serde_json::from_slice(&reply.body)
                .map_err(|_| WaldurError::Foreign(url.clone()))?),
            Err(error) if is_missing(&error) => Err(ConsumerError::NotOffered),
            Err(error) => Err(ConsumerError::Refused(error.with_remedy(
                "Check that the token's owner has a role on each offering or on its organisation, \
                 and that Waldur's RabbitMQ works",
            ))),
        }
    }
}
