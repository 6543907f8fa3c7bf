//! Logs for a collector.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, SystemTime};

use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::collector::logs::v1::logs_service_client::LogsServiceClient;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::logs::v1::{LogRecord, ResourceLogs, ScopeLogs, SeverityNumber};
use tonic::Status;
use tonic::transport::Channel;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::layer::Context;

use super::export::{self, Signal};
use super::otlp::{Fields, Source, any, unix_nanos};
use super::queue::{self, Queue};
use super::traces;

#[derive(Clone, Default)]
pub(super) struct Logs(Arc<Queue<LogRecord>>);

impl<S: Subscriber> Layer<S> for Logs {
    fn on_event(&self, event: &Event, _: Context<S>) {
        // At `debug`, each export would log enough for the next.
        if !self.0.is_open() || thread::current().name() == Some(export::THREAD) {
            return;
        }
        let level = *event.metadata().level();
        let severity = match level {
            Level::ERROR => SeverityNumber::Error,
            Level::WARN => SeverityNumber::Warn,
            Level::INFO => SeverityNumber::Info,
            Level::DEBUG => SeverityNumber::Debug,
            Level::TRACE => SeverityNumber::Trace,
        };
        let (Fields { message, attributes }, now) = (event.into(), unix_nanos(SystemTime::now()));
        let (trace_id, span_id) = traces::current_ids().unwrap_or_default();
        self.0.push(LogRecord {
            time_unix_nano: now,
            observed_time_unix_nano: now,
            severity_number: severity.into(),
            severity_text: level.to_string(),
            body: any(Value::StringValue(message)),
            attributes,
            trace_id,
            span_id,
            ..LogRecord::default()
        });
    }
}

impl Signal for Logs {
    const NAME: &str = "logs";

    fn interval(&self) -> Duration {
        queue::INTERVAL
    }

    fn set_wanted(&self, is_wanted: bool) {
        self.0.set_open(is_wanted);
    }

    async fn export(
        &self,
        channel: Channel,
        source: &Source,
        is_probe: bool,
    ) -> Result<(), Status> {
        let mut client = LogsServiceClient::new(channel);
        for log_records in queue::batches(self.0.take(), is_probe) {
            let logs = ScopeLogs { scope: source.scope(), log_records, ..ScopeLogs::default() };
            let resource_logs = vec![ResourceLogs {
                resource: source.resource(),
                scope_logs: vec![logs],
                ..ResourceLogs::default()
            }];
            client.export(ExportLogsServiceRequest { resource_logs }).await?;
        }
        Ok(())
    }
}
