//! The commands that describe the server.

use wildmatch::WildMatch;

use super::{Access, COMMANDS, Command, Run, Session, is, position, unknown_subcommand};
use crate::resp::frame::Args;
use crate::resp::op::Op;
use crate::resp::reply::{Error, Outcome, Reply, quote};

/// The first Redis with all the options that are here. Clients choose their commands by it.
pub(super) const REDIS_VERSION: &str = "7.2.0";

pub(super) fn info<'a>(session: &mut Session, args: Args<'a>) -> Outcome<'a> {
    let (node, usage) = (session.node, session.node.store.usage());
    let commands: u64 = node.resp.commands().map(|(_, count)| count).sum();
    let sections = [
        (
            "Server",
            vec![
                format!("redis_version:{REDIS_VERSION}"),
                format!("ragfs_version:{}", env!("CARGO_PKG_VERSION")),
                "redis_mode:standalone".into(),
                format!("process_id:{}", std::process::id()),
                format!("uptime_in_seconds:{}", node.resp.started.elapsed().as_secs()),
            ],
        ),
        (
            "Clients",
            vec![
                format!("connected_clients:{}", node.data_connections.used()),
                format!("maxclients:{}", node.data_connections.total()),
            ],
        ),
        (
            "Memory",
            vec![
                format!("used_memory:{}", usage.ram_used_bytes),
                format!("maxmemory:{}", usage.ram_capacity_bytes),
                format!("used_disk:{}", usage.disk_used_bytes),
                format!("maxdisk:{}", usage.disk_capacity_bytes),
            ],
        ),
        ("Persistence", vec!["loading:0".into()]),
        (
            "Stats",
            vec![
                format!("total_commands_processed:{commands}"),
                format!("keyspace_hits:{}", usage.ram_hits + usage.disk_hits),
                format!("keyspace_misses:{}", usage.misses),
                format!("evicted_keys:{}", usage.evictions),
            ],
        ),
        ("Replication", vec!["role:master".into(), "connected_slaves:0".into()]),
        ("Cluster", vec!["cluster_enabled:0".into()]),
        ("Keyspace", vec![format!("db0:keys={},expires=0,avg_ttl=0", usage.entries)]),
    ];
    let is_wanted = |title: &str| {
        let names = [&title.to_lowercase(), "default", "all", "everything"];
        args.len() == 0 || args.clone().any(|word| names.iter().any(|name| is(word, name)))
    };
    let wanted = sections.iter().filter(|(title, _)| is_wanted(title));
    let texts = wanted.map(|(title, lines)| format!("# {title}\r\n{}\r\n", lines.join("\r\n")));
    Ok(Reply::Text(texts.collect::<Vec<_>>().join("\r\n")))
}

pub(super) fn config<'a>(session: &mut Session, mut args: Args<'a>) -> Outcome<'a> {
    match args.word() {
        word if is(word, "help") => return Ok(Reply::Array(vec![Reply::Status("get")])),
        word if !is(word, "get") => return Err(unknown_subcommand("CONFIG", word)),
        _ if args.len() == 0 => return Err(Error::arity("config|get")),
        _ => {}
    }
    let node = session.node;
    let settings = [
        ("appendonly", Reply::string("no")),
        ("databases", Reply::string(1)),
        ("maxclients", Reply::string(node.data_connections.total())),
        ("maxmemory", Reply::string(node.store.usage().ram_capacity_bytes)),
        ("maxmemory-policy", Reply::string("allkeys-lru")),
        ("proto-max-bulk-len", Reply::string(node.max_body_bytes)),
        ("save", Reply::string("")),
        ("timeout", Reply::string(0)),
    ];
    let patterns: Vec<_> = args.map(|word| WildMatch::new_case_insensitive(&quote(word))).collect();
    let is_wanted = |name| patterns.iter().any(|pattern| pattern.matches(name));
    Ok(Reply::Map(settings.into_iter().filter(|(name, _)| is_wanted(name)).collect()))
}

pub(super) fn command<'a>(_: &mut Session, mut args: Args<'a>) -> Outcome<'a> {
    let all =
        |describe: fn(&Command) -> Reply<'a>| Reply::Array(COMMANDS.iter().map(describe).collect());
    let Some(word) = args.next() else { return Ok(all(describe)) };
    let known = ["count", "list", "info", "docs", "help"];
    let subcommand = known.into_iter().find(|name| is(word, name));
    match (subcommand.ok_or_else(|| unknown_subcommand("COMMAND", word))?, args.len()) {
        ("count", 0) => Ok(Reply::Integer(COMMANDS.len() as i64)),
        ("list", 0) => Ok(all(|command| Reply::Bulk(command.name.as_bytes()))),
        ("info", 0) => Ok(all(describe)),
        ("info", _) => {
            let find = |name| position(name).map_or(Reply::Nil, |at| describe(&COMMANDS[at]));
            Ok(Reply::Array(args.map(find).collect()))
        }
        ("docs", _) => Ok(Reply::Map(Vec::new())),
        ("help", 0) => Ok(Reply::Array(known.map(Reply::Status).into())),
        (subcommand, _) => Err(Error::arity(format_args!("command|{subcommand}"))),
    }
}

/// The name, arity, flags and places of the keys, and then four lists that have nothing here.
fn describe<'a>(command: &Command) -> Reply<'a> {
    let flag = match command.access {
        Access::Reads => "readonly",
        Access::Writes => "write",
        Access::Neither => "fast",
        Access::Open => "no_auth",
    };
    let first_last_step = match command.run {
        Run::Key(_) => [1, 1, 1],
        Run::Keys(Op::Set(_)) => [1, -1, 2],
        Run::Keys(_) => [1, -1, 1],
        _ => [0; 3],
    };
    let mut fields = vec![
        Reply::Bulk(command.name.as_bytes()),
        Reply::Integer(command.arity.into()),
        Reply::Array(vec![Reply::Status(flag)]),
    ];
    fields.extend(first_last_step.map(Reply::Integer));
    fields.extend([(); 4].map(|()| Reply::Array(Vec::new())));
    Reply::Array(fields)
}
