//! What each command asks of the server, and prints.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use ureq::http::Method;

use super::args::{Action, Grep, Ls, Scope};
use super::client::{Call, Client, Reason};
use super::print::{Entry, Found, Warmed};
use super::progress::Progress;
use crate::cli::output::{Output, Stop, warn};

pub(super) struct Session {
    pub program: &'static str,
    pub client: Client,
    pub out: Output,
    pub json: bool,
}

impl Session {
    pub fn run(&mut self, action: Action) -> Result<(), Stop> {
        match action {
            Action::Cat { paths } => self.cat_all(&paths),
            Action::Put { path, file } => {
                let file = file.as_deref().filter(|&file| file != "-");
                self.put(&destination(path, file)?, file)
            }
            Action::Ls(ls) => self.ls(ls),
            Action::Stat { path } => {
                let show = |out: &mut Output, entry: &Entry| {
                    out.line(&format!("{} {}", entry.details(), entry.path))
                };
                self.ask(Call::new(Method::GET, "stat", &path), show).map(drop)
            }
            Action::Mkdir { path, parents } => {
                let call = Call::new(Method::POST, "mkdir", &path).with("parents", parents);
                self.change(call, json!({ "path": path }))
            }
            Action::Rm { path, recursive } => {
                let call = Call::new(Method::DELETE, "file", &path).with("recursive", recursive);
                self.change(call, json!({ "path": path }))
            }
            Action::Mv { from, to } => {
                let call = Call::new(Method::POST, "rename", &from).with("to", &to);
                self.change(call, json!({ "path": from, "to": to }))
            }
            Action::Tree { scope, all, directories_only } => {
                let call = scoped("tree", &scope, "node_limit").with("show_hidden", all);
                self.list(call.with("directories_only", directories_only), Entry::branch)
            }
            Action::Glob { pattern, scope, all } => {
                let call = scoped("glob", &scope, "page_size").with("show_hidden", all);
                self.list(call.with("pattern", pattern), |entry| entry.path.clone())
            }
            Action::Grep(grep) => self.grep(grep),
            Action::Warm { path } => self.warm(&path),
        }
    }

    fn cat_all(&mut self, paths: &[String]) -> Result<(), Stop> {
        let mut outcome = Ok(());
        for path in paths {
            match self.cat(path) {
                Err(Stop::Failed(cause)) => {
                    warn(self.program, &cause);
                    outcome = Err(Stop::Reported);
                }
                Err(stop) => return outcome.and(Err(stop)),
                Ok(()) => {}
            }
        }
        outcome
    }

    fn cat(&mut self, path: &str) -> Result<(), Stop> {
        let progress = Progress::start_if(!self.out.is_terminal, "waiting for the server");
        let mut content = progress.count(self.client.call(Call::new(Method::GET, "file", path))?);
        if self.json {
            let content = io::read_to_string(content).map_err(|error| {
                Stop::failed(format_args!("cannot put {path:?} in JSON: {error}"))
            })?;
            return self.report(json!({ "path": path, "content": content }));
        }
        let mut piece = vec![0; 128 << 10];
        loop {
            match content.read(&mut piece).map_err(broken)? {
                0 => return Ok(()),
                len => self.out.bytes(&piece[..len]).and_then(|()| self.out.flush())?,
            }
        }
    }

    fn put(&mut self, path: &str, file: Option<&Path>) -> Result<(), Stop> {
        let (content, is_typed): (Box<dyn BufRead>, _) = match file {
            Some(file) => {
                let unreadable =
                    |error| Stop::failed(format_args!("cannot read {file:?}: {error}"));
                let mut content = BufReader::new(File::open(file).map_err(unreadable)?);
                content.fill_buf().map_err(unreadable)?;
                (Box::new(content), false)
            }
            None => {
                let unreadable =
                    |error| Stop::failed(format_args!("cannot read the input: {error}"));
                // The server's patience starts with the request, so wait for the first byte here.
                let mut content = io::stdin().lock();
                let is_empty = content.fill_buf().map_err(unreadable)?.is_empty();
                let limit = if is_empty { 0 } else { u64::MAX };
                (Box::new(content.take(limit)), io::stdin().is_terminal())
            }
        };
        let progress = Progress::start_if(!is_typed, "waiting for the server");
        let call = Call::new(Method::PUT, "file", path);
        let created = self.client.upload(call, &mut progress.count(content))?;
        drop(progress);
        self.report(json!({ "path": path, "created": created }))
    }

    fn ls(&mut self, ls: Ls) -> Result<(), Stop> {
        let stat: Value = self.fetch(Call::new(Method::GET, "stat", &ls.path))?.0;
        let entry = Entry::deserialize(&stat).map_err(broken)?;
        if !entry.is_dir {
            return match (self.json, ls.long) {
                (true, _) => self.report(json!({ "entries": [stat], "truncated": false })),
                (_, true) => self.out.line(&format!("{} {}", entry.details(), ls.path)),
                _ => self.out.line(&ls.path),
            };
        }
        let call = Call::new(Method::GET, "list", &ls.path)
            .with("sort_by", if ls.time { "mtime" } else { "name" })
            .with("sort_order", if ls.time == ls.reverse { "asc" } else { "desc" })
            .maybe("offset", ls.offset)
            .maybe("limit", ls.limit);
        let long = |entry: &Entry| format!("{} {}", entry.details(), entry.label());
        self.list(call, if ls.long { long } else { Entry::label })
    }

    fn grep(&mut self, grep: Grep) -> Result<(), Stop> {
        let [before, after] = [grep.before_context, grep.after_context]
            .map(|lines| lines.or(grep.context).unwrap_or(0));
        let call = scoped("grep", &grep.scope, "node_limit")
            .with("pattern", grep.pattern)
            .with("case_insensitive", grep.ignore_case)
            .with("before_context", before)
            .with("after_context", after)
            .maybe("exclude_path", grep.exclude);
        let found =
            self.search(call, |out, found| out.matches(&found.matches, before > 0 || after > 0))?;
        if found.matches.is_empty() { Err(Stop::NoMatch) } else { Ok(()) }
    }

    fn warm(&mut self, path: &str) -> Result<(), Stop> {
        let progress = Progress::start("listing");
        let lines =
            self.client.call(Call::new(Method::POST, "warm", path).with("progress", true))?;
        for line in BufReader::new(lines).lines() {
            let line = line.map_err(broken)?;
            if let Ok(Reason { message }) = serde_json::from_str(&line) {
                return Err(Stop::Failed(message));
            }
            let warmed: Warmed = serde_json::from_str(&line).map_err(broken)?;
            if warmed.done {
                return self.out.line(&if self.json { line } else { warmed.to_string() });
            }
            progress.set(warmed.to_string());
        }
        Err(broken("it has no totals"))
    }

    fn change(&mut self, call: Call, report: Value) -> Result<(), Stop> {
        let progress = Progress::start("waiting for the server");
        self.client.call(call)?;
        drop(progress);
        self.report(report)
    }

    /// People expect silence of a change that works.
    fn report(&mut self, report: Value) -> Result<(), Stop> {
        if self.json { self.out.bytes(format!("{report}\n").as_bytes()) } else { Ok(()) }
    }

    fn list(&mut self, call: Call, line: fn(&Entry) -> String) -> Result<(), Stop> {
        self.search(call, |out, found| found.entries.iter().try_for_each(|it| out.line(&line(it))))
            .map(drop)
    }

    fn search(
        &mut self,
        call: Call,
        show: impl FnOnce(&mut Output, &Found) -> Result<(), Stop>,
    ) -> Result<Found, Stop> {
        let found = self.ask(call, show)?;
        if found.truncated {
            warn(self.program, "a limit cut the result short");
        }
        Ok(found)
    }

    /// Prints an answer: as the server's JSON, or with `show`.
    fn ask<T: DeserializeOwned>(
        &mut self,
        call: Call,
        show: impl FnOnce(&mut Output, &T) -> Result<(), Stop>,
    ) -> Result<T, Stop> {
        let (answer, json) = self.fetch(call)?;
        if self.json { self.out.bytes(&json) } else { show(&mut self.out, &answer) }?;
        self.out.flush()?;
        Ok(answer)
    }

    /// An answer, and its JSON.
    fn fetch<T: DeserializeOwned>(&self, call: Call) -> Result<(T, Vec<u8>), Stop> {
        let (_progress, mut json) = (Progress::start("waiting for the server"), Vec::new());
        self.client.call(call)?.read_to_end(&mut json).map_err(broken)?;
        Ok((serde_json::from_slice(&json).map_err(broken)?, json))
    }
}

/// A `path` that ends with `/` is the directory for `file`.
fn destination(path: String, file: Option<&Path>) -> Result<String, Stop> {
    match file.and_then(|file| file.file_name()?.to_str()) {
        _ if !path.ends_with('/') => Ok(path),
        Some(name) => Ok(path + name),
        None => Err(Stop::failed(format_args!("{path:?} ends with /; add the file's name"))),
    }
}

/// Each route has its own name for the limit on results.
fn scoped(route: &'static str, scope: &Scope, limit: &str) -> Call {
    let call = Call::new(Method::GET, route, &scope.path);
    call.maybe(limit, scope.limit).maybe("level_limit", scope.level)
}

fn broken(cause: impl Display) -> Stop {
    Stop::failed(format_args!("the server's answer is incomplete: {cause}"))
}
