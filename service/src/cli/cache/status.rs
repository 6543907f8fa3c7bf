//! How `ragfs status` shows the members.

use bytesize::ByteSize;
use ragfs_client::MemberReport;
use serde_json::{Value, json};

use crate::cli::output::{Output, Stop};

const HEADINGS: [&str; 9] =
    ["NODE", "DATA URL", "STATUS", "RING", "HITS", "ENTRIES", "RAM", "DISK", "STATE"];

pub(super) fn as_json(members: &[MemberReport], out: &mut Output) -> Result<(), Stop> {
    let describe = |member: &MemberReport| {
        let answer = member.status.as_ref();
        let mut fields = match answer {
            Some(Ok(status)) => {
                let mut fields = json!(status);
                fields["hit_ratio"] = json!(status.hit_ratio());
                fields
            }
            _ => json!({}),
        };
        fields["node_id"] = json!(member.node_id);
        fields["data_url"] = json!(member.data_url);
        fields["control_url"] = json!(member.control_url);
        fields["status"] = json!(member.liveness);
        fields["share"] = json!(member.share);
        fields["error"] = json!(answer.and_then(|answer| Some(answer.as_ref().err()?.to_string())));
        fields
    };
    let members: Vec<Value> = members.iter().map(describe).collect();
    out.bytes(format!("{}\n", json!({ "members": members })).as_bytes())
}

pub(super) fn as_table(members: &[MemberReport], out: &mut Output) -> Result<(), Stop> {
    let rows: Vec<_> =
        [HEADINGS.map(String::from)].into_iter().chain(members.iter().map(row)).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths: Vec<_> = (0..HEADINGS.len()).map(width).collect();
    rows.iter().try_for_each(|row| {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  "));
        out.line(cells.collect::<String>().trim_end())
    })
}

fn row(member: &MemberReport) -> [String; 9] {
    let none = || "-".to_owned();
    let percent = |part: f64| format!("{:.1}%", 100.0 * part);
    let usage = |used, capacity| format!("{} / {}", ByteSize(used), ByteSize(capacity));
    let [hits, entries, ram, disk, state] = match &member.status {
        Some(Ok(status)) => [
            status.hit_ratio().map_or_else(none, percent),
            status.entries.to_string(),
            usage(status.ram_used_bytes, status.ram_capacity_bytes),
            usage(status.disk_used_bytes, status.disk_capacity_bytes),
            status.fenced.as_ref().map_or("serving".into(), |why| format!("fenced: {why}")),
        ],
        Some(Err(error)) => [none(), none(), none(), none(), format!("unknown: {error}")],
        None => std::array::from_fn(|_| none()),
    };
    let (id, url) = (member.node_id.clone(), member.data_url.clone());
    [id, url, member.liveness.to_string(), percent(member.share), hits, entries, ram, disk, state]
}
