//! The parts that OTLP's messages share.

use std::fmt::Debug;
use std::time::{SystemTime, UNIX_EPOCH};

use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue};
use opentelemetry_proto::tonic::resource::v1::Resource;
use tracing::Event;
use tracing::field::{Field, Visit};
use uuid::Uuid;

/// Who is speaking.
pub(super) struct Source {
    service_name: String,
    node_id: Uuid,
}

impl Source {
    pub fn new(service_name: &str, node_id: Uuid) -> Self {
        Self { service_name: service_name.into(), node_id }
    }

    pub fn resource(&self) -> Option<Resource> {
        let attributes = vec![
            text("service.name", &self.service_name),
            text("service.version", env!("CARGO_PKG_VERSION")),
            text("service.instance.id", self.node_id),
        ];
        Some(Resource { attributes, ..Resource::default() })
    }

    pub fn scope(&self) -> Option<InstrumentationScope> {
        scope(&self.service_name)
    }
}

pub(super) fn scope(name: &str) -> Option<InstrumentationScope> {
    Some(InstrumentationScope { name: name.into(), ..InstrumentationScope::default() })
}

pub(super) fn any(value: Value) -> Option<AnyValue> {
    Some(AnyValue { value: Some(value) })
}

pub(super) fn attribute(key: &str, value: Value) -> KeyValue {
    KeyValue { key: key.into(), value: any(value), ..KeyValue::default() }
}

pub(super) fn text(key: &str, value: impl ToString) -> KeyValue {
    attribute(key, Value::StringValue(value.to_string()))
}

pub(super) fn unix_nanos(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
}

/// A log's message and its other fields.
pub(super) struct Fields {
    pub message: String,
    pub attributes: Vec<KeyValue>,
}

impl From<&Event<'_>> for Fields {
    fn from(event: &Event) -> Self {
        let attributes = vec![text("target", event.metadata().target())];
        let mut fields = Self { message: String::new(), attributes };
        event.record(&mut fields);
        fields
    }
}

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        match field.name() {
            "message" => self.message = format!("{value:?}"),
            name => self.attributes.push(text(name, format_args!("{value:?}"))),
        }
    }
}
