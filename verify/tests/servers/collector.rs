//! An OTLP receiver on loopback, which keeps all that it gets.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};

use futures_util::FutureExt;
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use opentelemetry_proto::tonic::collector::logs::v1 as logs;
use opentelemetry_proto::tonic::collector::metrics::v1 as metrics;
use opentelemetry_proto::tonic::collector::trace::v1 as trace;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue};
use opentelemetry_proto::tonic::logs::v1::LogRecord;
use opentelemetry_proto::tonic::metrics::v1::ScopeMetrics;
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::Span;
use ragfs_providers::SideRuntime;
use tokio::net::TcpSocket;
use tonic::codegen::Service;
use tonic::{Request, Response, Status};

use self::logs::logs_service_server::{LogsService, LogsServiceServer};
use self::metrics::metrics_service_server::{MetricsService, MetricsServiceServer};
use self::trace::trace_service_server::{TraceService, TraceServiceServer};

#[derive(Default)]
pub struct Received {
    pub resources: Vec<Resource>,
    pub logs: Vec<LogRecord>,
    pub spans: Vec<Span>,
    /// The latest push.
    pub metrics: ScopeMetrics,
}

#[derive(Clone, Default)]
struct Inbox(Arc<Mutex<Received>>);

pub struct Collector {
    addr: SocketAddr,
    socket: Option<TcpSocket>,
    inbox: Inbox,
    runtime: SideRuntime,
}

impl Collector {
    /// Holds a port, which refuses connections for now.
    pub fn absent() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let (addr, runtime) = (socket.local_addr().unwrap(), SideRuntime::start("otlp").unwrap());
        Self { addr, socket: Some(socket), inbox: Inbox::default(), runtime }
    }

    pub fn listen(&mut self) {
        let _entered = self.runtime.handle().enter();
        let listener = self.socket.take().unwrap().listen(16).unwrap();
        let inbox = self.inbox.clone();
        let service = service_fn(move |request: hyper::Request<_>| match request.uri().path() {
            path if path.contains("Logs") => LogsServiceServer::new(inbox.clone()).call(request),
            path if path.contains("Trace") => TraceServiceServer::new(inbox.clone()).call(request),
            _ => MetricsServiceServer::new(inbox.clone()).call(request),
        });
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let server = http2::Builder::new(TokioExecutor::new());
                tokio::spawn(
                    server.serve_connection(TokioIo::new(stream), service.clone()).map(drop),
                );
            }
        });
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.addr)
    }

    pub fn received(&self) -> MutexGuard<'_, Received> {
        self.inbox.0.lock().unwrap()
    }
}

/// A string or a number, as text.
pub fn text(value: &Option<AnyValue>) -> String {
    match value.clone().unwrap().value.unwrap() {
        Value::StringValue(text) => text,
        Value::IntValue(number) => number.to_string(),
        other => panic!("{other:?}"),
    }
}

/// Such as `operation=get status=ok`.
pub fn labels(attributes: &[KeyValue]) -> String {
    let pairs = attributes.iter().map(|pair| format!("{}={}", pair.key, text(&pair.value)));
    Vec::from_iter(pairs).join(" ")
}

#[tonic::async_trait]
impl LogsService for Inbox {
    async fn export(
        &self,
        request: Request<logs::ExportLogsServiceRequest>,
    ) -> Result<Response<logs::ExportLogsServiceResponse>, Status> {
        let mut received = self.0.lock().unwrap();
        for batch in request.into_inner().resource_logs {
            received.resources.extend(batch.resource);
            received.logs.extend(batch.scope_logs.into_iter().flat_map(|scope| scope.log_records));
        }
        Ok(Response::new(Default::default()))
    }
}

#[tonic::async_trait]
impl TraceService for Inbox {
    async fn export(
        &self,
        request: Request<trace::ExportTraceServiceRequest>,
    ) -> Result<Response<trace::ExportTraceServiceResponse>, Status> {
        let mut received = self.0.lock().unwrap();
        for batch in request.into_inner().resource_spans {
            received.resources.extend(batch.resource);
            received.spans.extend(batch.scope_spans.into_iter().flat_map(|scope| scope.spans));
        }
        Ok(Response::new(Default::default()))
    }
}

#[tonic::async_trait]
impl MetricsService for Inbox {
    async fn export(
        &self,
        request: Request<metrics::ExportMetricsServiceRequest>,
    ) -> Result<Response<metrics::ExportMetricsServiceResponse>, Status> {
        let mut received = self.0.lock().unwrap();
        for mut batch in request.into_inner().resource_metrics {
            received.resources.extend(batch.resource);
            received.metrics = batch.scope_metrics.remove(0);
        }
        Ok(Response::new(Default::default()))
    }
}
