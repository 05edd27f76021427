//! `/api/shapes`: the recording, of all upstreams or of `?upstream=NAME`.

use std::sync::Arc;

use http::StatusCode;
use shapegate_policy::recording::Recording;

use super::{Response, plain, respond};
use crate::server::Upstream;

pub(super) fn page(upstreams: &[Arc<Upstream>], query: &str) -> anyhow::Result<Response> {
    let mut parameters = query.split('&');
    let wanted = parameters.find_map(|parameter| parameter.strip_prefix("upstream="));
    let is_wanted =
        |upstream: &&Arc<Upstream>| wanted.is_none_or(|name| name == upstream.post.name);
    let upstreams: Vec<_> = upstreams.iter().filter(is_wanted).collect();
    if upstreams.is_empty() {
        return Ok(plain(StatusCode::NOT_FOUND, "no such upstream\n"));
    }
    let mut recording = Recording::default();
    for upstream in upstreams {
        recording.merge(upstream.recorder.recording()?);
    }
    let mut json = Vec::new();
    recording.write(&mut json)?;
    Ok(respond(StatusCode::OK, "application/json", json))
}
