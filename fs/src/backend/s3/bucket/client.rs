//! Sends requests from the side runtime: signed, retried, and bounded in number and time.

use std::error::Error as _;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use http::{HeaderMap, Method, StatusCode};
use object_store::aws::{AwsAuthorizer, AwsCredentialProvider};
use object_store::client::{HttpClient, HttpError, HttpErrorKind, HttpRequest};
use reqwest::redirect::Policy;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::request::Request;
use super::{Failure, MAX_IN_FLIGHT, Outcome, credentials, xml};
use crate::Result;
use crate::backend::s3::S3Config;
use crate::backend::s3::config::{invalid, variable};

/// A larger download is streamed.
const MAX_WHOLE_LEN: u64 = 1 << 20;
const MAX_ATTEMPTS: u32 = 4;
/// No retry begins later than this after the first attempt.
const RETRY_WINDOW: Duration = Duration::from_secs(4);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// The longest wait for the next piece of an answer, or for credentials.
const STALL_TIMEOUT: Duration = Duration::from_secs(20);

pub type Pieces = BoxStream<'static, std::result::Result<Bytes, HttpError>>;

/// A successful answer.
pub struct Answer {
    pub headers: HeaderMap,
    /// Empty, if there is a `stream`.
    pub body: Bytes,
    /// The body of a large download. It doesn't count as in flight, so that a slow reader holds up no one.
    pub stream: Option<Pieces>,
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

/// How one attempt failed.
enum Setback {
    /// It wasn't carried out, and another attempt may do better.
    TurnedAway(Failure),
    /// The server has given up on it, perhaps after carrying it out.
    Faulted(Failure),
    /// It may yet be carried out.
    Lost(Failure),
    /// Another attempt would do no better.
    Final(Failure),
}

impl From<HttpError> for Setback {
    fn from(error: HttpError) -> Self {
        let root = std::iter::successors(error.source(), |&cause| cause.source()).last();
        let failure =
            Failure::backend(format_args!("no answer from S3: {}", root.unwrap_or(&error)));
        match error.kind() {
            HttpErrorKind::Connect => Self::TurnedAway(failure),
            _ => Self::Lost(failure),
        }
    }
}

pub struct Client {
    http: HttpClient,
    credentials: AwsCredentialProvider,
    region: String,
    pub bucket_url: String,
    in_flight: Semaphore,
}

impl Client {
    pub fn new(config: &S3Config) -> Result<Self> {
        let (url, credentials) = (config.bucket_url()?, credentials::provider(config, variable)?);
        let mut http = reqwest::Client::builder()
            .user_agent(concat!("ragfs/", env!("CARGO_PKG_VERSION")))
            // A signature holds for one URL. Elsewhere, a login page would pass for the object.
            .redirect(Policy::none())
            .http1_only()
            // An object's bytes are as they were stored, whatever its `Content-Encoding`.
            .no_gzip()
            .no_brotli()
            .no_zstd()
            .no_deflate()
            .connect_timeout(CONNECT_TIMEOUT)
            // Before a server closes it, perhaps just as a write goes out.
            .pool_idle_timeout(Duration::from_secs(15));
        if url.scheme() == "http" {
            http = http.tls_certs_only([]);
        }
        Ok(Self {
            http: HttpClient::new(http.build().map_err(invalid)?),
            credentials,
            region: config.region.clone(),
            bucket_url: url.into(),
            in_flight: Semaphore::new(MAX_IN_FLIGHT),
        })
    }

    /// A change that is lost isn't sent again: the first could land after a later one.
    pub async fn send(self: Arc<Self>, request: Request) -> Outcome<Answer> {
        let _turn = self.in_flight.acquire().await;
        let (began, mut attempts, mut doubt) = (Instant::now(), 0, None);
        let failure = loop {
            let failure = match self.attempt(&request).await {
                Ok(answer) => return Ok(answer),
                Err(Setback::Final(failure)) => break failure,
                Err(Setback::Lost(failure)) if !request.is_harmless => break failure,
                Err(Setback::Lost(failure) | Setback::TurnedAway(failure)) => failure,
                Err(Setback::Faulted(failure)) => {
                    doubt = (!request.is_harmless).then(|| failure.clone());
                    failure
                }
            };
            attempts += 1;
            if attempts == MAX_ATTEMPTS || began.elapsed() > RETRY_WINDOW {
                break failure;
            }
            sleep(backoff(attempts)).await;
        };
        // A condition that fails after a fault may be the work of the attempt that faulted.
        Err(doubt.map_or(failure, Failure::in_doubt))
    }

    async fn attempt(&self, request: &Request) -> std::result::Result<Answer, Setback> {
        let signed = self.sign(request).await.map_err(Setback::Final)?;
        let response = within(request.patience(), self.http.execute(signed)).await??;
        let (head, body) = response.into_parts();
        let mut pieces = body.bytes_stream();
        let mut answer = Answer { headers: head.headers, body: Bytes::new(), stream: None };
        let len = answer.header("content-length").and_then(|len| len.parse::<u64>().ok());
        if head.status.is_success() && request.is_download() && len > Some(MAX_WHOLE_LEN) {
            return Ok(Answer { stream: Some(pieces), ..answer });
        }
        let mut body = Vec::new();
        while let Some(piece) = next_piece(&mut pieces).await? {
            body.push(piece);
        }
        answer.body = body.concat().into();
        let is_object = head.status.is_success() && request.is_download();
        // A copy or the end of an upload can fail after its status has said 200.
        let code = if is_object { None } else { xml::error_code(&answer.body) };
        if head.status.is_success() && code.is_none() {
            return Ok(answer);
        } else if head.status == StatusCode::NOT_FOUND && request.method == Method::HEAD {
            return Err(Setback::Final(Failure::Missing));
        }
        let failure = Failure::answered(head.status, code.as_deref());
        Err(match (head.status.as_u16(), code.as_deref().unwrap_or_default()) {
            (408 | 429, _) | (400, "RequestTimeout") | (409, "OperationAborted") => {
                Setback::TurnedAway(failure)
            }
            (500 | 503, _) | (200, "InternalError" | "ServiceUnavailable" | "SlowDown") => {
                Setback::Faulted(failure)
            }
            (502 | 504, _) => Setback::Lost(failure),
            _ => Setback::Final(failure),
        })
    }

    async fn sign(&self, request: &Request) -> Outcome<HttpRequest> {
        // The cause is left out, as it may quote a URL with an identity token in it.
        let Ok(Ok(credential)) = timeout(STALL_TIMEOUT, self.credentials.get_credential()).await
        else {
            return Err(Failure::backend("the AWS role's credentials can't be fetched"));
        };
        let mut signed = request.build(&self.bucket_url)?;
        AwsAuthorizer::new(&credential, "s3", &self.region)
            .try_authorize(&mut signed, None)
            .map_err(|_| Failure::backend("the credentials hold a character that HTTP forbids"))?;
        Ok(signed)
    }
}

/// The time runs only while a piece is waited for.
pub async fn next_piece(pieces: &mut Pieces) -> std::result::Result<Option<Bytes>, HttpError> {
    within(STALL_TIMEOUT, pieces.next()).await?.transpose()
}

async fn within<T>(
    limit: Duration,
    work: impl Future<Output = T>,
) -> std::result::Result<T, HttpError> {
    timeout(limit, work).await.map_err(|_| {
        let cause = format!("timed out after {} s", limit.as_secs());
        HttpError::new_boxed(HttpErrorKind::Timeout, cause.into())
    })
}

/// A wait that doubles up to a second or so, and is random so that rivals fall out of step.
pub fn backoff(attempts: u32) -> Duration {
    let least = 25 << attempts.min(5);
    Duration::from_millis(fastrand::u64(least..2 * least))
}
