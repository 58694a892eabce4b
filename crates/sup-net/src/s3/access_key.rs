//! A key that signs requests.

use std::sync::Arc;

use futures_util::FutureExt;
use object_store::aws::{AmazonS3Builder, AwsCredential};
use object_store::{CredentialProvider, StaticCredentialProvider};
use zeroize::Zeroize;

pub struct AccessKey {
    provider: Arc<StaticCredentialProvider<AwsCredential>>,
    /// After `provider`, since fields are dropped in order.
    _zeroed: Option<Zeroed>,
    /// Completes "the server did not accept …".
    pub origin: String,
}

/// object_store's own handle on the key. The last one to be dropped can zero it.
struct Zeroed(Arc<AwsCredential>);

impl Drop for Zeroed {
    fn drop(&mut self) {
        if let Some(key) = Arc::get_mut(&mut self.0) {
            key.secret_key.zeroize();
            key.token.zeroize();
        }
    }
}

impl AccessKey {
    pub fn new(key_id: String, secret_key: String, token: Option<String>, origin: String) -> Self {
        let provider = StaticCredentialProvider::new(AwsCredential {
            key_id,
            secret_key,
            // CoreWeave writes "" for none.
            token: token.filter(|it| !it.is_empty()),
        });
        let handle = provider.get_credential().now_or_never();
        Self {
            _zeroed: handle.and_then(Result::ok).map(Zeroed),
            provider: Arc::new(provider),
            origin,
        }
    }

    /// With a key, object_store asks no metadata service of its own accord.
    pub fn builder(&self) -> AmazonS3Builder {
        AmazonS3Builder::new().with_credentials(self.provider.clone())
    }
}
