//! From HTTP to a `Call` and back. Nothing of a request is read before its token is checked.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request, State};
use axum::http::header::{
    AUTHORIZATION, CONNECTION, CONTENT_TYPE, HOST, LOCATION, RETRY_AFTER, WWW_AUTHENTICATE,
};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use futures_util::StreamExt;
use serde_json::Value;
use sup_config::Secret;
use sup_io::bounded;
use sup_io::size::ByteSize;
use tracing::error;

use super::api::{Call, Reply};
use super::connections::Slot;
use super::lanes::Lanes;
use super::problem::Problem;
use super::tokens::Tokens;

pub const PREFIX: &str = "/scim/v2";
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Server {
    pub lanes: Lanes,
    pub tokens: Secret,
    pub max_request_size: ByteSize,
    /// So that unauthenticated clients cannot fill the log with the same complaint.
    pub lacks_tokens: AtomicBool,
    pub scheme: &'static str,
}

pub fn router(server: Server) -> Router {
    let server = Arc::new(server);
    Router::new()
        .route(&format!("{PREFIX}/{{*path}}"), any(handle))
        .fallback(async || Problem::NotFound)
        .layer(from_fn_with_state(server.clone(), authenticate))
        .with_state(server)
}

/// The tokens are read each time, so one that is withdrawn stops working at once.
async fn authenticate(
    State(server): State<Arc<Server>>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let tokens = Tokens::load(&server.tokens);
    let is_said = server.lacks_tokens.swap(tokens.is_err(), Ordering::Relaxed);
    let tokens = tokens.map_err(|error| {
        if !is_said {
            error!("{error}");
        }
        Problem::NoTokens
    })?;
    let offered = request.headers().get(AUTHORIZATION);
    if !offered.is_some_and(|it| it.to_str().is_ok_and(|it| tokens.admit(it))) {
        return Err(Problem::Unauthorized);
    }
    let slot = request.extensions().get::<Arc<Slot>>();
    slot.ok_or(Problem::Internal)?.authenticate()?;
    Ok(next.run(request).await)
}

async fn handle(
    State(server): State<Arc<Server>>,
    path: Result<Path<String>, PathRejection>,
    request: Request,
) -> Result<Response, Problem> {
    let Path(path) = path.map_err(|_| Problem::NotFound)?;
    let (head, body) = request.into_parts();
    let body = tokio::time::timeout(BODY_TIMEOUT, read(body, server.max_request_size)).await;
    let header = |name: &str| head.headers.get(name).and_then(|it| it.to_str().ok());
    let scheme = header("x-forwarded-proto").filter(|it| *it == "https");
    let host = header(HOST.as_str()).unwrap_or("localhost");
    let query = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
    let call = Call {
        base: format!("{}://{host}{PREFIX}", scheme.unwrap_or(server.scheme)),
        path,
        parameters: query.into_owned().collect(),
        body: body.map_err(|_| Problem::Timeout)??,
        method: head.method,
        max_size: server.max_request_size,
    };
    // A long reply is written out there too, since this thread serves every connection.
    let answer = move || server.lanes.answer(&call).into_response();
    (tokio::task::spawn_blocking(answer).await).map_err(|_| Problem::Internal)
}

async fn read(body: Body, limit: ByteSize) -> Result<Vec<u8>, Problem> {
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| Problem::Syntax("its body is cut short"))?;
        if !bounded::append(&mut bytes, &chunk, limit) {
            return Err(Problem::PastSetting(limit.bytes(), "bytes in a request"));
        }
    }
    Ok(bytes)
}

fn respond(status: StatusCode, body: &Value) -> Response {
    let content_type = [(CONTENT_TYPE, "application/scim+json")];
    (status, content_type, body.to_string()).into_response()
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let status = self.status();
        match self {
            Self::Found(body) => respond(status, &body),
            Self::Created { location, resource } => {
                ([(LOCATION, location)], respond(status, &resource)).into_response()
            }
            Self::Done => status.into_response(),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response = respond(self.status(), &self.body());
        let (name, value) = match self {
            Self::Unauthorized => (WWW_AUTHENTICATE, "Bearer"),
            Self::TooManyConnections(_) | Self::NoTokens | Self::Overtaken => (RETRY_AFTER, "5"),
            _ => return response,
        };
        let headers = response.headers_mut();
        headers.insert(name, HeaderValue::from_static(value));
        // Only a client with a token may keep one of the connections.
        headers.insert(CONNECTION, HeaderValue::from_static("close"));
        response
    }
}
