//! A span for each data request. A worker only notes the facts, and the exporter makes the message.

use std::cell::RefCell;
use std::future::poll_fn;
use std::num::{NonZeroU64, NonZeroU128};
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hyper::{Method, Request, Response, StatusCode};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::trace_service_client::TraceServiceClient;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1::{
    self as proto, ResourceSpans, ScopeSpans, span, status,
};
use tonic::Status;
use tonic::transport::Channel;
use tracing::{Event, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::layer::Context;

use super::export::Signal;
use super::otlp::{Fields, Source, attribute, text, unix_nanos};
use super::queue::{self, Queue};
use crate::server::Node;

const MAX_EVENTS: usize = 16;
const SAMPLED: u8 = 1;

thread_local! {
    /// The span whose request this thread is polling.
    static CURRENT: RefCell<Option<Open>> = const { RefCell::new(None) };
}

struct Open {
    trace_id: u128,
    span_id: u64,
    parent_id: Option<u64>,
    events: Vec<span::Event>,
}

struct Finished {
    span: Open,
    method: &'static str,
    status: StatusCode,
    began: SystemTime,
    ended: SystemTime,
}

/// One worker's spans.
#[derive(Default)]
pub(crate) struct Spans(Queue<Finished>);

impl Spans {
    /// Runs `handle` in a span, unless there is no collector or the caller's trace isn't sampled.
    pub async fn trace<A, B>(
        &self,
        request: Request<A>,
        handle: impl AsyncFnOnce(Request<A>) -> Response<B>,
    ) -> Response<B> {
        let mut span = self.0.is_open().then(|| Open::for_request(&request)).flatten();
        if span.is_none() {
            return handle(request).await;
        }
        let method = match *request.method() {
            Method::GET => "GET",
            Method::HEAD => "HEAD",
            Method::PUT => "PUT",
            Method::DELETE => "DELETE",
            _ => "_OTHER",
        };
        let (began, mut reply) = (SystemTime::now(), pin!(handle(request)));
        let reply = poll_fn(|cx| {
            CURRENT.set(span.take());
            let poll = reply.as_mut().poll(cx);
            span = CURRENT.take();
            poll
        })
        .await;
        if let Some(span) = span {
            let (status, ended) = (reply.status(), SystemTime::now());
            self.0.push(Finished { span, method, status, began, ended });
        }
        reply
    }
}

impl Open {
    fn for_request<B>(request: &Request<B>) -> Option<Self> {
        let header = request.headers().get("traceparent").and_then(|value| value.to_str().ok());
        let (trace_id, parent_id) = match header.and_then(parse_traceparent) {
            Some((_, _, flags)) if flags & SAMPLED == 0 => return None,
            Some((trace_id, parent_id, _)) => (trace_id, Some(parent_id)),
            None => (fastrand::u128(1..), None),
        };
        Some(Self { trace_id, span_id: fastrand::u64(1..), parent_id, events: Vec::new() })
    }

    fn ids(&self) -> (Vec<u8>, Vec<u8>) {
        (self.trace_id.to_be_bytes().into(), self.span_id.to_be_bytes().into())
    }
}

/// The trace, parent and flags of W3C's header, with no allocation. A later version may add fields.
fn parse_traceparent(header: &str) -> Option<(u128, u64, u8)> {
    let mut fields = header.split('-');
    let mut hex = |digits| {
        let is_hex = |field: &&str| field.bytes().all(|byte| byte.is_ascii_hexdigit());
        let field = fields.next().filter(|field| field.len() == digits).filter(is_hex)?;
        u128::from_str_radix(field, 16).ok()
    };
    let (version, trace_id, parent_id, flags) = (hex(2)?, hex(32)?, hex(16)?, hex(2)?);
    if version == 0xff || (version == 0 && fields.next().is_some()) {
        return None;
    }
    Some((NonZeroU128::new(trace_id)?.get(), NonZeroU64::new(parent_id as u64)?.get(), flags as u8))
}

/// The trace and span of the request that this thread is at.
pub(super) fn current_ids() -> Option<(Vec<u8>, Vec<u8>)> {
    CURRENT.try_with(|span| span.borrow().as_ref().map(Open::ids)).ok()?
}

/// Makes a request's logs into events of its span.
pub(super) struct CaptureLogs;

impl<S: Subscriber> Layer<S> for CaptureLogs {
    fn on_event(&self, event: &Event, _: Context<S>) {
        _ = CURRENT.try_with(|span| {
            let mut span = span.borrow_mut();
            let Some(span) = span.as_mut().filter(|span| span.events.len() < MAX_EVENTS) else {
                return;
            };
            let Fields { message: name, mut attributes } = event.into();
            attributes.push(text("level", event.metadata().level()));
            let time_unix_nano = unix_nanos(SystemTime::now());
            span.events.push(span::Event {
                time_unix_nano,
                name,
                attributes,
                ..Default::default()
            });
        });
    }
}

impl From<Finished> for proto::Span {
    fn from(Finished { span, method, status, began, ended }: Finished) -> Self {
        let (trace_id, span_id) = span.ids();
        let failure =
            || proto::Status { code: status::StatusCode::Error.into(), message: String::new() };
        Self {
            trace_id,
            span_id,
            parent_span_id: span.parent_id.map_or(Vec::new(), |id| id.to_be_bytes().into()),
            flags: SAMPLED.into(),
            name: method.into(),
            kind: span::SpanKind::Server.into(),
            start_time_unix_nano: unix_nanos(began),
            end_time_unix_nano: unix_nanos(ended.max(began)),
            attributes: vec![
                text("http.request.method", method),
                attribute("http.response.status_code", Value::IntValue(status.as_u16().into())),
            ],
            events: span.events,
            status: status.is_server_error().then(failure),
            ..Self::default()
        }
    }
}

pub(super) struct Traces(pub Arc<Node>);

impl Signal for Traces {
    const NAME: &str = "traces";

    fn interval(&self) -> Duration {
        queue::INTERVAL
    }

    fn set_wanted(&self, is_wanted: bool) {
        self.0.spans.iter().for_each(|spans| spans.0.set_open(is_wanted));
    }

    async fn export(
        &self,
        channel: Channel,
        source: &Source,
        is_probe: bool,
    ) -> Result<(), Status> {
        let mut client = TraceServiceClient::new(channel);
        let taken = Vec::from_iter(self.0.spans.iter().map(|spans| spans.0.take()));
        for batch in queue::batches(taken.into_iter().flatten(), is_probe) {
            let spans = batch.into_iter().map(proto::Span::from).collect();
            let resource_spans = vec![ResourceSpans {
                resource: source.resource(),
                scope_spans: vec![ScopeSpans {
                    scope: source.scope(),
                    spans,
                    ..Default::default()
                }],
                ..ResourceSpans::default()
            }];
            client.export(ExportTraceServiceRequest { resource_spans }).await?;
        }
        Ok(())
    }
}
