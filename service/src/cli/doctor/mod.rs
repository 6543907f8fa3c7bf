//! `ragfs doctor`: tries all that a start needs, and changes nothing.

mod files;
mod machine;
mod report;

use std::path::PathBuf;

use self::report::{Finding, Report};
use super::sources::Sources;
use crate::Shell;
use crate::config::{Config, EngineName};
use crate::error::Fatal;
use crate::http::Access;
use crate::{engine, resp, server};

const FIX_CONFIG: &str = "correct that, then run this again: the checks that need it are left out";

pub(super) fn run<S: Shell>(sources: &Sources) -> Result<(), Fatal> {
    let mut report = Report::default();
    let named = |path: PathBuf| format!("using {path:?}");

    let config = sources.load_server();
    report.add(
        "config",
        match &config {
            Ok(_) => Finding::Ok(sources.toml().map_or("no file, so the defaults".into(), named)),
            Err(error) => Finding::failure(error, FIX_CONFIG),
        },
    );
    let files = sources.load_files();
    report.add(
        "files config",
        match &files {
            Ok(Some(_)) => Finding::Ok(sources.ov_conf().map_or("using --root".into(), named)),
            Ok(None) => Finding::Ok("none, so the file API is off".into()),
            Err(error) => Finding::failure(error, FIX_CONFIG),
        },
    );
    let (config, files) = (config.ok(), files.ok().flatten());

    if let Some(config) = &config {
        report.add("node directory", machine::directory(&config.server.dir, "server.dir"));
        storage(&mut report, config);
        report.add("RESP port", resp_port(config));
    }
    report.add("io_uring", machine::io_uring::<S>());

    let Some(files) = files else { return report.finish() };
    if let Some(config) = &config {
        report.add(
            "layout",
            match sources.check_apart(config, &files) {
                Ok(()) => Finding::Ok("no store is inside the root".into()),
                Err(error) => {
                    Finding::failure(error, "give the root and each store a place of its own")
                }
            },
        );
        if let Err(error) = engine::check_files(config, &files) {
            report.add("engine", Finding::failure(error, "change the engine or the provider"));
        }
        report.add("access", access(config));
    }
    report.add("backend", files::backend(files.backend));
    let Some(cache) = files.cache else {
        report.add("provider", Finding::Ok("none, as the cache is off".into()));
        return report.finish();
    };
    if let Some(options) = cache.provider.own_store() {
        machine::store(&mut report, "provider's ", options, |error| error.to_string());
    }
    report.add("provider", files::provider(cache, config.as_ref().map(Config::data_dir)));
    report.finish()
}

fn storage(report: &mut Report, config: &Config) {
    match config.storage.engine {
        EngineName::Cache2 => {
            let explain = |error| server::explain(config, error).to_string();
            machine::store(report, "", &server::store_options(config), explain);
        }
        #[cfg(feature = "foyer")]
        EngineName::Foyer => {
            let plan = engine::foyer::Plan::new(config).map_err(|error| error.to_string());
            let sizes = plan.map(|plan| plan.check_room());
            machine::engine(report, "foyer's ", Some(&config.data_dir()), sizes);
        }
    }
}

fn access(config: &Config) -> Finding {
    match Access::new(config) {
        Ok(Access::Local) => Finding::Ok("the file API is for this machine only".into()),
        Ok(Access::Bearer(_)) => Finding::Ok("the file API needs its token".into()),
        Err(error) => {
            Finding::failure(error, "export a token, and name its variable in server.token_env")
        }
    }
}

fn resp_port(config: &Config) -> Finding {
    match resp::listen_addr(config) {
        Ok(None) => Finding::Ok("off".into()),
        Ok(Some(addr)) if config.server.token_env.is_some() => {
            Finding::Ok(format!("{addr}, where AUTH takes the token"))
        }
        Ok(Some(addr)) => Finding::Ok(format!("{addr}, for this machine only")),
        Err(error) => Finding::failure(error, "correct that, or remove server.listen_resp_addr"),
    }
}
