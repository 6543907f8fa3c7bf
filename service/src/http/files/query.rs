//! A request's parameters. Each must be taken by someone: an unknown one is refused.

use std::borrow::Cow;

use hyper::Uri;
use ragfs_fs::FsPath;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::failure::Failure;
use crate::http::target;

pub(super) struct Query<'a> {
    uri: &'a Uri,
    taken: Vec<&'static str>,
}

impl<'a> Query<'a> {
    pub fn new(uri: &'a Uri) -> Self {
        Self { uri, taken: Vec::new() }
    }

    fn take(&mut self, name: &'static str) -> Result<Option<Cow<'a, str>>, Failure> {
        self.taken.push(name);
        Ok(target::parameter(self.uri, name)?)
    }

    pub fn text(&mut self, name: &'static str) -> Result<Cow<'a, str>, Failure> {
        let missing = || Failure::bad_request(format_args!("the query has no {name}"));
        self.take(name)?.ok_or_else(missing)
    }

    pub fn path(&mut self, name: &'static str) -> Result<FsPath, Failure> {
        Ok(FsPath::new(&self.text(name)?)?)
    }

    pub fn flag(&mut self, name: &'static str) -> Result<bool, Failure> {
        self.take(name)?.map_or(Ok(false), |text| text.parse().map_err(|why| invalid(name, why)))
    }

    /// Reads all that is left as the fields of `T`, each of which has a default.
    pub fn options<T: DeserializeOwned>(self) -> Result<T, Failure> {
        let mut options = Vec::new();
        for name in target::names(self.uri) {
            let name = name?;
            if !self.taken.contains(&&*name) {
                let value = target::parameter(self.uri, &name)?.unwrap_or_default();
                // Alone first, as serde's errors don't say which field they are about.
                parse::<T>(&[(name.clone(), value.clone())], &name)?;
                options.push((name, value));
            }
        }
        parse(&options, "query")
    }

    /// Refuses whatever is left.
    pub fn finish(self) -> Result<(), Failure> {
        #[derive(Deserialize)]
        struct Nothing {}
        self.options::<Nothing>().map(drop)
    }
}

fn parse<T: DeserializeOwned>(pairs: &[(Cow<str>, Cow<str>)], name: &str) -> Result<T, Failure> {
    let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    let fields = serde_urlencoded::Deserializer::new(form_urlencoded::parse(form.as_bytes()));
    let mut is_unknown = false;
    let parsed = serde_ignored::deserialize(fields, |_| is_unknown = true);
    if is_unknown {
        return Err(Failure::bad_request(format_args!("this route has no parameter {name:?}")));
    }
    parsed.map_err(|why| invalid(name, why))
}

fn invalid(name: &str, why: impl ToString) -> Failure {
    let why = why.to_string().replace(char::is_control, " ");
    Failure::bad_request(format_args!("invalid {name}: {why}"))
}
